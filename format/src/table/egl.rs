//! The EGL functions that are traced.

/// Hands every traced EGL function to the macro `$consumer`. See [`crate::table`] for the line syntax.
#[macro_export]
macro_rules! egl_functions {
    ($consumer:path) => {
        $consumer! {
            100 eglBindAPI(api: Bits) -> Success => BindApi;
            101 eglCreateContext(display: Opaque, config: Opaque, share: GlContext, attributes: EglAttributes) -> GlContext => CreateGlContext;
            102 eglDestroyContext(display: Opaque, context: GlContext) -> Success => DestroyGlContext;
            103 eglMakeCurrent(display: Opaque, draw: Opaque, read: Opaque, context: GlContext) -> Success => MakeCurrent;
            104 eglReleaseThread() -> Success => MakeCurrent;
            105 eglTerminate(display: Opaque) -> Success => TerminateDisplay;
            106 eglSwapBuffers(display: Opaque, surface: Opaque) -> Success => SwapBuffers;
            107 eglSwapBuffersWithDamageKHR(display: Opaque, surface: Opaque, rectangles: Opaque, count: Int) -> Success => SwapBuffers;
            108 eglSwapBuffersWithDamageEXT(display: Opaque, surface: Opaque, rectangles: Opaque, count: Int) -> Success => SwapBuffers;
            109 eglGetPlatformDisplay(platform: Bits, native: Opaque, attributes: WideEglAttributes) -> Opaque => GetDisplay;
            110 eglGetPlatformDisplayEXT(platform: Bits, native: Opaque, attributes: EglAttributes) -> Opaque => GetDisplay;
            111 eglInitialize(display: Opaque, major: Opaque, minor: Opaque) -> Success => InitializeDisplay;
            194 eglWaitClient() -> Success => AwaitGl;
            195 eglWaitGL() -> Success => AwaitGl;
            196 eglClientWaitSync(display: Opaque, sync: Opaque, flags: Int, timeout: Uint64) -> Int => AwaitGl;
            197 eglClientWaitSyncKHR(display: Opaque, sync: Opaque, flags: Int, timeout: Uint64) -> Int => AwaitGl;
            198 eglGetSyncAttrib(display: Opaque, sync: Opaque, attribute: Int, value: Out(Long)) -> Success => AwaitGl;
            199 eglGetSyncAttribKHR(display: Opaque, sync: Opaque, attribute: Int, value: Out(Int)) -> Success => AwaitGl;
        }
    };
}
