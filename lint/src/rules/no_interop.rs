use crate::draft::Draft;
use crate::rule::{Check, Totals};
use crate::{Example, Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: "no-interop",
    severity: Severity::Note,
    what: "The trace has no CUDA-GL interop call.",
    why: "\
Most rules then have nothing to check, so a clean result says little. A program may have fallen back
to copying through host memory, skipped its GPU tests, or done its sharing in a process that was not
recorded. `--deny no-interop` makes such a run fail. A call that uses external memory, a semaphore or
an EGL image counts as interop.",
    bad: Example::C(
        "
cuMemAlloc(&pointer, 4096);
cuMemcpyDtoH(bytes, pointer, 4096);
glBufferSubData(GL_ARRAY_BUFFER, 0, 4096, bytes);
cuMemFree(pointer);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "\"OpenGL Interoperability\" in the CUDA Driver API, which lists the calls that share an object.",
    checks: &[Check::Trace(check)],
};

fn check(totals: &Totals) -> Option<Draft> {
    if totals.has_interop {
        return None;
    }
    let message = "the trace has no CUDA-GL interop call";
    Some(Draft::new(message, totals.first_call, "the trace starts here").help(
        "if the program should share with CUDA, see that it takes that path, in a process that is recorded",
    ))
}
