//! External memory, semaphores and EGL images as C. CUDA's side is written for the driver.
//!
//! Each module has one API's calls, and gives `None` for one that cannot be written, as one with a handle of Windows cannot.

mod cuda;
mod egl;
mod gl;
mod vulkan;

use cugltrace_format::op::{Descriptor, GlOp, ImageOp, Op};
use cugltrace_format::{Scalar, System};
use cugltrace_model::Scene;

use super::program::{Helper, Program};
use super::variables::Api::Driver;

fn key(descriptor: Descriptor) -> u64 {
    descriptor.identity.unwrap_or(descriptor.number)
}

impl Program<'_> {
    pub(super) fn external_call(&mut self, scene: &Scene) -> Option<String> {
        let call = scene.call;
        match call.op() {
            Op::Vulkan(op) if call.succeeded() && System::of(scene.recording) != System::Windows => {
                self.vulkan_call(scene, op)
            }
            Op::Window(op) if call.succeeded() => self.egl_call(scene, op),
            Op::Gl(GlOp::External(op)) => self.gl_external_call(scene, op),
            Op::Gl(GlOp::Image(ImageOp::ExternalImage { .. })) => self.gl_call(scene),
            Op::Gl(_) => self.imported_storage_call(scene),
            Op::Cuda(op) => self.cuda_external_call(scene, op),
            Op::Vulkan(_) | Op::Window(_) | Op::Runtime(_) | Op::Unknown => None,
        }
    }

    /// The statement that gives a handle's variable this value.
    fn assign(&mut self, scene: &Scene, scalar: Scalar, handle: Option<u64>, value: String) -> String {
        format!("{} = {value}", self.output(scene, 0, scalar, handle))
    }

    fn named(&self, scene: &Scene, scalar: Scalar, handle: u64) -> Option<String> {
        self.value(scene, scalar, handle, Driver)
    }

    /// Declares the variable for a descriptor that is being exported.
    fn exported(&mut self, descriptor: Descriptor) -> Option<String> {
        let variable = descriptor.is_fd.then(|| self.variables.declare("int", "exported", None))?;
        self.exports.descriptors.insert(key(descriptor), variable.clone());
        Some(variable)
    }

    /// The variable for the descriptor that an import takes. Memory of `size` bytes from elsewhere gets a stand-in.
    fn taken(&mut self, descriptor: Option<Descriptor>, size: Option<u64>) -> Option<String> {
        let descriptor = descriptor.filter(|descriptor| descriptor.is_fd)?;
        if descriptor.was_closed {
            return Some(self.exports.taken.get(&descriptor.number).map_or("-1", String::as_str).to_owned());
        }
        if !self.exports.descriptors.contains_key(&key(descriptor)) {
            let (size, variable) = (size?, self.exported(descriptor)?);
            self.helpers.insert(Helper::Vulkan);
            self.comment("This stands in for memory whose export is not in the trace.");
            self.line(format!("{variable} = export_memory(allocate_memory({size}u));"));
        }
        // The program may have given a duplicate, and an import closes what it is given.
        let variable = self.variables.declare("int", "descriptor", None);
        self.line(format!("{variable} = dup({});", self.exports.descriptors[&key(descriptor)]));
        self.exports.taken.insert(descriptor.number, variable.clone());
        Some(variable)
    }
}
