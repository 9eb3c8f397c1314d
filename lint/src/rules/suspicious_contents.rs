use cugltrace_format::names::counted;
use cugltrace_model::Scene;
use cugltrace_model::sharing::Resource;

use crate::contents::{Oddity, Summary};
use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "suspicious-contents",
    severity: Severity::Note,
    what: "CUDA hands a resource back with NaNs, with only zeros, or unchanged.",
    why: "\
Each shows as a black or frozen picture with no error, though each can also be meant. It needs a
trace recorded with `--contents`. A buffer has no type, so only the NaNs that arithmetic on 32-bit
floats produces count there. Under `--simulate-cuda` kernels do not run, so nothing is said after
the first launch.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
float sum = 0, count = 0, mean[] = {sum / count};
cuMemcpyHtoD(pointer, mean, sizeof mean);
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
float sum = 0, count = 0, mean[] = {count ? sum / count : 1};
cuMemcpyHtoD(pointer, mean, sizeof mean);
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "OpenGL 4.6, section 2.3.4.1: the result of giving GL a NaN is unspecified.",
    checks: &[Check::HandOff(check)],
};

fn check(scene: &Scene, resource: &Resource, oddity: Oddity, held: &[Summary]) -> Draft {
    let name = words::resource(scene.gl, resource);
    let (message, help) = match oddity {
        Oddity::Nans => {
            let nans = counted(held.iter().map(|summary| summary.nans).sum::<u64>(), "NaN");
            let condition =
                if held.iter().any(|summary| summary.is_untyped) { ", if read as float32" } else { "" };
            (
                format!("CUDA left {nans} in {name}{condition}"),
                "look for 0/0, a root of a negative number, or memory that was never set; `cugltrace view` shows where they are",
            )
        }
        Oddity::Zeros => (
            format!("{name} is all zeros after CUDA"),
            "check that the source was filled first, and that the kernel or copy writes to this map's pointer or array",
        ),
        Oddity::Unchanged => (
            format!("CUDA changed nothing in {name}"),
            "check that the kernel or copy writes to this map's pointer or array; \
            if CUDA only reads it, register it with CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY",
        ),
    };
    let mapped = resource.mapping().map(|mapping| &mapping.made);
    let written = resource.object.and_then(|id| scene.sharing.writes.of(id)?.from_cuda.as_ref());
    Draft::new(message, scene.call, "handed back here")
        .step(mapped, "mapped here")
        .step(written.filter(|call| mapped.is_some_and(|map| map.index < call.index)), "last written here")
        .about_resource(scene.gl, resource)
        .apart_by(resource.registered.site.as_deref().map(|site| (site.line, site.offset)))
        .help(help)
}
