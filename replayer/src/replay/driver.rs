//! What a back end adds to the model.

use cugltrace_format::Call;
use cugltrace_model::gl::Object;
use cugltrace_model::{Model, Scene};

use super::blobs::Blobs;
use super::level::ObjectPart;

/// A call that really ran.
pub(crate) struct Executed {
    pub result: u32,
    /// It did not meet what the recorded call met: another vendor's GL, say. So the model has the last word.
    pub is_approximate: bool,
}

/// Real GL, and perhaps real CUDA. Each default is that of having neither.
pub(crate) trait RealDriver {
    /// Whether GL's objects exist outside the model.
    fn has_gl(&self) -> bool {
        false
    }

    /// Whether CUDA's memory exists outside the model.
    fn has_cuda(&self) -> bool {
        false
    }

    /// Runs a call, if that is safe and all that it needs is in the trace.
    fn run(&mut self, _scene: &Scene, _blobs: &Blobs) -> Option<Executed> {
        None
    }

    /// The host memory that the last call could write, laid out as the trace's contents are.
    fn output(&self) -> &[u8] {
        &[]
    }

    /// Catches up with a call that the model has just applied with `result`. `is_real` says whether
    /// that result came from [`RealDriver::run`].
    fn settle(&mut self, _model: &Model, _call: &Call, _result: u32, _is_real: bool) {}

    /// Writes through a buffer's open mapping, as the program did. Says whether it could.
    fn write_mapping(&mut self, _buffer: &Object, _offset: u64, _bytes: &[u8]) -> bool {
        false
    }

    /// Reads part of a GL object behind the program's back.
    fn read(&mut self, _object: &Object, _part: &ObjectPart) -> Option<Vec<u8>> {
        None
    }

    /// Writes part of a GL object behind the program's back. Says whether it could.
    fn write(&mut self, _object: &Object, _part: &ObjectPart, _bytes: &[u8]) -> bool {
        false
    }
}

/// The `model` back end.
pub(crate) struct NoDriver;

impl RealDriver for NoDriver {}
