//! The GLX functions that are traced.

/// Hands every traced GLX function to the macro `$consumer`. See [`crate::table`] for the line syntax.
#[macro_export]
macro_rules! glx_functions {
    ($consumer:path) => {
        $consumer! {
            200 glXCreateContext(display: Opaque, visual: Opaque, share: GlContext, direct: Int) -> GlContext => CreateGlContext;
            201 glXCreateNewContext(display: Opaque, config: Opaque, renderType: Int, share: GlContext, direct: Int) -> GlContext => CreateGlContext;
            202 glXCreateContextAttribsARB(display: Opaque, config: Opaque, share: GlContext, direct: Int, attributes: GlxAttributes) -> GlContext => CreateGlContext;
            203 glXCreateContextWithConfigSGIX(display: Opaque, config: Opaque, renderType: Int, share: GlContext, direct: Int) -> GlContext => CreateGlContext;
            204 glXDestroyContext(display: Opaque, context: GlContext) => DestroyGlContext;
            205 glXMakeCurrent(display: Opaque, draw: Opaque, context: GlContext) -> Success => MakeCurrent;
            206 glXMakeContextCurrent(display: Opaque, draw: Opaque, read: Opaque, context: GlContext) -> Success => MakeCurrent;
            207 glXMakeCurrentReadSGI(display: Opaque, draw: Opaque, read: Opaque, context: GlContext) -> Success => MakeCurrent;
            208 glXSwapBuffers(display: Opaque, surface: Opaque) => SwapBuffers;
            299 glXWaitGL() => AwaitGl;
        }
    };
}
