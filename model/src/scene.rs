//! A call beside the state that it meets.

use cugltrace_format::record::Recording;
use cugltrace_format::{Api, Call, Scalar};

use crate::cuda::{Cuda, CudaContextId};
use crate::gl::{Gl, GlContext};
use crate::{Prediction, cuda, gl};

/// A call, and its process's state before it. The modules [`gl`] and [`cuda`] add the questions
/// that can be asked about it.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    /// The call.
    pub call: &'a Call,
    /// The process's GL state.
    pub gl: &'a Gl,
    /// The process's CUDA state.
    pub cuda: &'a Cuda,
    /// How the trace was made.
    pub recording: &'a Recording,
}

impl<'a> Scene<'a> {
    /// What the driver will answer. Of the recorded result it takes only the news that a kernel faulted,
    /// or that the process is exiting.
    pub fn predict(&self) -> Prediction {
        let checks = match self.call.function.api() {
            Api::Window => gl::check_window_call(self),
            Api::Gl => gl::check(self),
            Api::Cuda => cuda::check(self),
        };
        checks.err().unwrap_or(Prediction::Succeeds)
    }

    /// The calling thread's GL context.
    pub fn gl_context(&self) -> Option<&'a GlContext> {
        self.gl.current(self.call.thread)
    }

    /// The calling thread's CUDA context.
    pub fn cuda_context(&self) -> Option<CudaContextId> {
        self.cuda.contexts.current(self.call.thread)
    }
}

/// Reads the arguments that functions of one effect share, with 0 for any that this one lacks.
pub(crate) trait Arguments {
    fn word(&self, name: &str) -> u64;

    /// The first value that a `glTexParameter` or `glPixelStore` call gives, as a whole number.
    fn parameter_value(&self) -> Option<i64>;

    /// Whether the function has none of these parameters.
    fn lacks(&self, names: &[&str]) -> bool;

    fn uint(&self, name: &str) -> u32 {
        self.word(name) as u32
    }

    fn int(&self, name: &str) -> i64 {
        self.word(name) as i64
    }
}

impl Arguments for Call {
    #[inline]
    fn word(&self, name: &str) -> u64 {
        self.number(name).unwrap_or(0)
    }

    fn parameter_value(&self) -> Option<i64> {
        let (parameter, value) = self.parameters().last()?;
        let word = *value.numbers().first()?;
        let is_float = parameter.ty.scalar() == Some(Scalar::Float);
        Some(if is_float { f32::from_bits(word as u32).round() as i64 } else { word as i64 })
    }

    fn lacks(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.arg(name).is_none())
    }
}
