use cugltrace_format::names::cuda;
use cugltrace_model::cuda::{Launch, is_kernel_fault};
use cugltrace_model::sharing::{Sharing, Writer};
use cugltrace_model::{Reason, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, kernels};

pub(crate) static RULE: Rule = Rule {
    id: "device-fault",
    severity: Severity::Error,
    what: "A kernel faulted, and every later call repeats its error.",
    why: "\
Kernels run after their launch has returned, so a fault is reported by some later call, often an
unmap, which is not to blame. The context is then useless. The finding names the launches that had
not been waited for. An MPS server or an external device can end the use of CUDA in the same way.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
launch(8, 0); // not an address
cuCtxSynchronize();
cuGraphicsUnmapResources(1, &resource, 0); // repeats the kernel's error
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
launch(pointer, 0);
cuCtxSynchronize();
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "`CUDA_ERROR_ILLEGAL_ADDRESS` and its kin under `CUresult` in the CUDA Driver API.",
    checks: &[Check::Refusal(check)],
};

const HELP: &str = "run the program under compute-sanitizer to find the line in the kernel; \
    CUDA_LAUNCH_BLOCKING=1 makes the launch itself report the error";

const SURFACE_HELP: &str = "the address was misaligned, and a surface's x counts bytes, not texels: \
    multiply it by the size of a texel, as in surf2Dwrite(texel, surface, x * sizeof texel, y)";

fn check(scene: &Scene, reason: Reason) -> Option<Draft> {
    let Reason::DeviceFault(id) = reason else { return None };
    if scene.call.result.is_some_and(|result| !is_kernel_fault(result)) {
        let message = "something outside the program ended its use of CUDA";
        let help = "look in the log of the MPS server or of the external device; only a new process can use CUDA again";
        let first =
            scene.cuda.contexts[id].fault.as_ref().map_or(scene.call.into(), |(first, _)| first.clone());
        return Some(Draft::new(message, first, "first reported here").help(help));
    }
    let suspects = &scene.cuda.contexts[id].unfinished;
    let name = |launch: &Launch| kernels::name(launch.call.kernel.as_deref());
    let Some(last) = suspects.back() else {
        return Some(
            Draft::new("a kernel faulted on the device", scene.call, "first reported here").help(HELP),
        );
    };
    let (message, verdict) = match suspects.len() {
        1 => (format!("{} faulted on the device", name(last)), "is the cause"),
        count => (format!("one of the last {count} launches faulted on the device"), "could be the cause"),
    };
    let mut draft = Draft::new(message, &last.call, format!("{} {verdict}", name(last)));
    for launch in suspects {
        draft = draft.step(&launch.call, format!("{} {verdict}", name(launch)));
    }
    let help = if is_misaligned_surface(scene, suspects.iter()) { SURFACE_HELP } else { HELP };
    Some(draft.call(scene.call, "first reported here").help(help))
}

/// Whether the fault is a misaligned address, and one of these launches was given a surface of a resource.
fn is_misaligned_surface<'a>(scene: &Scene, suspects: impl Iterator<Item = &'a Launch> + Clone) -> bool {
    let Sharing { resources, writes, .. } = scene.sharing;
    let mut written = resources.mapped().filter_map(|id| writes.of(resources[id].object?));
    scene.call.result == Some(cuda::ERROR_MISALIGNED_ADDRESS)
        && written.any(|written| {
            written.writer == Writer::Surface
                && suspects.clone().any(|launch| launch.call.index == written.call.index)
        })
}
