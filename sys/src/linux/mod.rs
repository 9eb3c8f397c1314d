//! Linux with glibc.

pub mod address_space;
pub mod children;
pub mod dlerror;
pub mod drivers;
pub mod errno;
pub mod faults;
pub mod files;
pub mod fork;
pub mod images;
pub mod interpose;
pub mod launch;
pub mod loader;
pub mod log;
pub mod module;
pub mod pages;
pub mod process;
pub mod readable;
pub mod rebind;
mod references;
pub mod shared_memory;
pub mod signals;
pub mod stack;
pub mod thread;
pub mod wait;
mod witness;
pub mod worker;
