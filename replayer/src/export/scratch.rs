//! Allocations that stand in for memory which the trace cannot allocate again.

use cugltrace_format::Scalar;
use cugltrace_format::op::Property;
use cugltrace_model::Scene;

use super::program::{Helper, Program};
use super::variables::{Api, c_type};
use crate::handles::Handle;
use crate::scratch;

impl Program<'_> {
    /// Allocates what the call at hand needs, unless an earlier call's will do.
    pub(super) fn allocate_scratch(&mut self, scene: &Scene) {
        if scene.call.function.effect.is(Property::EndsContext) {
            self.variables.scratch.clear();
        }
        let is_backed = |address| {
            self.variables.get(Handle::global(Scalar::DevicePointer, address).whole(scene)).is_some()
        };
        for range in scratch::ranges(scene, is_backed) {
            if self.variables.scratch_at(range.start).is_some_and(|(known, _)| range.end <= known.end) {
                continue;
            }
            let variable = self.variables.declare(c_type(Scalar::DevicePointer, self.api).0, "scratch", None);
            let (helper, call) = match self.api {
                Api::Runtime => (Helper::Runtime, "CUDA(cudaMalloc"),
                Api::Driver => (Helper::Driver, "CU(cuMemAlloc"),
            };
            self.helpers.insert(helper);
            self.comment("This stands in for memory that came from a call that cannot be made again.");
            self.line(format!("{call}, &{variable}, {}u);", range.end - range.start));
            self.variables.add_scratch(range, variable);
        }
    }
}
