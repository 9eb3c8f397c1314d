//! The GL functions that the simulator calls, and changes to GL's state that undo themselves.

#![allow(non_snake_case, reason = "the names are GL's")]

use std::ffi::{CStr, c_char, c_void};
use std::mem;
use std::panic::{self, AssertUnwindSafe};

use cugltrace_format::names::gl;

use crate::driver::MEMORY;
use crate::per_process::PerProcess;

pub const VENDOR: u32 = 0x1F00;
pub const VERSION: u32 = 0x1F02;

macro_rules! functions {
    ($($name:ident($($ty:ty),*) $(-> $returns:ty)?;)*) => {
        /// They act on the calling thread's context, whichever that is.
        pub struct Functions {
            $(pub $name: unsafe extern "C-unwind" fn($($ty),*) $(-> $returns)?,)*
        }

        impl Functions {
            fn load(find: extern "C" fn(*const c_char) -> *mut c_void) -> Option<Self> {
                Some(Self {
                    $($name: {
                        let address = find(concat!(stringify!($name), "\0").as_ptr().cast());
                        // SAFETY: the type is that of the function of that name, and null is `None`.
                        unsafe { mem::transmute::<*mut c_void, Option<unsafe extern "C-unwind" fn($($ty),*) $(-> $returns)?>>(address) }?
                    },)*
                })
            }
        }
    };
}

functions! {
    glGetString(u32) -> u64;
    glGetIntegerv(u32, *mut i32);
    glPixelStorei(u32, u32);
    glFinish();
    glDebugMessageInsert(u32, u32, u32, u32, i32, *const u8);

    glGenBuffers(i32, *mut u32);
    glDeleteBuffers(i32, *const u32);
    glBindBuffer(u32, u32);
    glBufferData(u32, usize, *const u8, u32);
    glCopyBufferSubData(u32, u32, u64, u64, usize);
    glMapBufferRange(u32, u64, usize, u32) -> u64;
    glUnmapBuffer(u32) -> u8;

    glGenTextures(i32, *mut u32);
    glDeleteTextures(i32, *const u32);
    glBindTexture(u32, u32);
    glTexParameteri(u32, u32, u32);
    glTexImage2D(u32, u32, u32, u32, u32, u32, u32, u32, *const u8);
    glTexSubImage2D(u32, u32, u32, u32, u32, u32, u32, u32, *const u8);
    glTexSubImage3D(u32, u32, u32, u32, u32, u32, u32, u32, u32, u32, *const u8);
    glGetTextureSubImage(u32, u32, u32, u32, u32, u32, u32, u32, u32, u32, i32, *mut u8);
    glCopyImageSubData(u32, u32, u32, u32, u32, u32, u32, u32, u32, u32, u32, u32, u32, u32, u32);

    glGenFramebuffers(i32, *mut u32);
    glDeleteFramebuffers(i32, *const u32);
    glBindFramebuffer(u32, u32);
    glFramebufferRenderbuffer(u32, u32, u32, u32);
    glFramebufferTexture2D(u32, u32, u32, u32, u32);
    glFramebufferTextureLayer(u32, u32, u32, u32, u32);
    glReadPixels(u32, u32, u32, u32, u32, u32, *mut u8);
}

/// Has the hooks run GL calls so that the program sees no error or debug message of theirs.
pub fn hidden<F: FnOnce()>(work: F) {
    type Hide = extern "C" fn(work: extern "C" fn(usize), data: usize);
    // SAFETY: that is the type of the hooks' export, and null is `None`.
    static HIDE: PerProcess<Option<Hide>> = PerProcess::new(|| unsafe {
        mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"cugltrace_hide_gl".as_ptr()))
    });
    extern "C" fn run<F: FnOnce()>(data: usize) {
        // SAFETY: it is the local below, which outlasts this call.
        let work = unsafe { &mut *(data as *mut Option<F>) }.take();
        _ = panic::catch_unwind(AssertUnwindSafe(|| work.map(|work| work())));
    }
    let mut work = Some(work);
    HIDE.get().iter().for_each(|hide| hide(run::<F>, &raw mut work as usize));
}

/// Sets a piece of GL's state back when it is dropped.
pub struct Changed {
    set: unsafe extern "C-unwind" fn(u32, u32),
    key: u32,
    before: u32,
}

impl Drop for Changed {
    fn drop(&mut self) {
        // SAFETY: it takes no pointer.
        unsafe { (self.set)(self.key, self.before) };
    }
}

/// The name of an object that is deleted when this is dropped.
pub struct Temporary {
    pub name: u32,
    delete: unsafe extern "C-unwind" fn(i32, *const u32),
}

impl Temporary {
    pub fn new(
        generate: unsafe extern "C-unwind" fn(i32, *mut u32),
        delete: unsafe extern "C-unwind" fn(i32, *const u32),
    ) -> Self {
        let mut name = 0;
        // SAFETY: there is room for one name.
        unsafe { generate(1, &mut name) };
        Self { name, delete }
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        // SAFETY: there is one name.
        unsafe { (self.delete)(1, &self.name) };
    }
}

impl Functions {
    /// Those of the EGL or GLX library that the program has loaded.
    pub fn get() -> Option<&'static Self> {
        static FUNCTIONS: PerProcess<Option<Functions>> = PerProcess::new(Functions::find);
        FUNCTIONS.get().as_ref()
    }

    fn find() -> Option<Self> {
        const SOURCES: [(&CStr, &CStr); 3] = [
            (c"libEGL.so.1", c"eglGetProcAddress"),
            (c"libGLX.so.0", c"glXGetProcAddressARB"),
            (c"libGL.so.1", c"glXGetProcAddressARB"),
        ];
        // SAFETY: the names are C strings, RTLD_NOLOAD runs no code, and each function takes a name.
        let from = |(library, find): (&CStr, &CStr)| unsafe {
            let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let find = (!library.is_null()).then(|| libc::dlsym(library, find.as_ptr()))?;
            Self::load(mem::transmute::<*mut c_void, Option<extern "C" fn(*const c_char) -> *mut c_void>>(
                find,
            )?)
        };
        SOURCES.into_iter().find_map(from)
    }

    pub fn string(&self, name: u32) -> Option<String> {
        // SAFETY: it takes no pointer.
        MEMORY.text(unsafe { (self.glGetString)(name) })
    }

    /// Gives the program a debug message about an error.
    pub fn report_error(&self, error: u32, text: &str) {
        const THIRD_PARTY: u32 = 0x8249;
        const ERROR: u32 = 0x824C;
        const HIGH: u32 = 0x9146;
        // SAFETY: the text is that long.
        unsafe {
            (self.glDebugMessageInsert)(THIRD_PARTY, ERROR, error, HIGH, text.len() as i32, text.as_ptr())
        };
    }

    /// Calls `set(key, value)`, which changes the state called `state`.
    fn change(
        &self,
        state: u32,
        set: unsafe extern "C-unwind" fn(u32, u32),
        key: u32,
        value: u32,
    ) -> Changed {
        let mut before = 0;
        // SAFETY: the state is one number, and `set` takes no pointer.
        unsafe {
            (self.glGetIntegerv)(state, &mut before);
            set(key, value);
        }
        Changed { set, key, before: before as u32 }
    }

    pub fn store_pixels(&self, setting: u32, value: u32) -> Changed {
        self.change(setting, self.glPixelStorei, setting, value)
    }

    pub fn bind_buffer(&self, target: u32, name: u32) -> Changed {
        let binding = match target {
            gl::PIXEL_PACK_BUFFER => 0x88ED,
            gl::PIXEL_UNPACK_BUFFER => 0x88EF,
            // The copy targets are the names of their own bindings.
            _ => target,
        };
        self.change(binding, self.glBindBuffer, target, name)
    }

    pub fn bind_texture(&self, target: u32, name: u32) -> Changed {
        let binding = match target {
            gl::TEXTURE_3D => 0x806A,
            gl::TEXTURE_2D_ARRAY => 0x8C1D,
            gl::TEXTURE_CUBE_MAP => 0x8514,
            gl::TEXTURE_RECTANGLE => 0x84F6,
            _ => 0x8069,
        };
        self.change(binding, self.glBindTexture, target, name)
    }

    pub fn bind_read_framebuffer(&self, name: u32) -> Changed {
        const READ_FRAMEBUFFER_BINDING: u32 = 0x8CAA;
        self.change(READ_FRAMEBUFFER_BINDING, self.glBindFramebuffer, gl::READ_FRAMEBUFFER, name)
    }
}
