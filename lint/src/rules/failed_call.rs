use cugltrace_format::names::{self, cuda};
use cugltrace_format::{Api, Effect, facts};
use cugltrace_model::{Reason, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "failed-call",
    severity: Severity::Error,
    what: "An interop or buffer call failed, and no other rule explains why.",
    why: "\
The call did nothing, and later calls may build on it. The finding gives the error, and the reason
where the model or GL's debug output knows one. Other GL and CUDA failures are not findings; lint
counts them, and `cugltrace dump --failures` lists them.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(0, &resource, 0); // an empty list
cuGraphicsUnregisterResource(resource);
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
    source: "The function's own page in the CUDA Driver API or the OpenGL reference.",
    checks: &[Check::Failure(check)],
};

fn check(scene: &Scene) -> Option<Draft> {
    let mut draft = unexplained(scene)?;
    if let Some(Reason::Invalid(clause)) = scene.predict().reason() {
        draft.message += &format!(": {clause}");
        draft = draft.apart_by(clause);
    }
    let resource = scene.resources().chain(scene.touches().into_iter().map(|touch| touch.resource)).next();
    let object = resource
        .and_then(|id| scene.sharing.resources[id].object)
        .or(scene.object_to_register())
        .or(scene.gl_object());
    Some(object.into_iter().fold(draft, |draft, id| draft.about(&scene.gl.objects[id])))
}

/// The finding for a failure, with no claim about its cause.
pub(crate) fn unexplained(scene: &Scene) -> Option<Draft> {
    use Effect::*;
    let call = scene.call;
    let is_buffer_call = matches!(
        call.function.effect,
        BufferData
            | BufferStorage
            | WriteBuffer
            | ReadBuffer
            | ClearBuffer
            | InvalidateBuffer
            | CopyBuffer
            | MapBuffer
            | FlushBuffer
            | UnmapBuffer
            | BindBuffer
            | BindIndexedBuffers
    );
    let is_shared = |id| scene.sharing.resources.is_registered(id);
    let is_external = matches!(call.function.effect, External | GlExternal | ExternalImage);
    if !(is_buffer_call
        || is_external
        || words::is_interop(call.function.effect)
        || !scene.touches().is_empty()
        || scene.gl_object().is_some_and(is_shared))
    {
        return None;
    }
    let message = format!("{} {}", words::this_function(scene), words::outcome(&call.into(), false));
    let mut draft = Draft::new(message, call, "called here").apart_by(call.result);
    let free = call.details().facts.number(facts::DEVICE_MEMORY_FREE);
    draft.notes.extend(free.map(|free| format!("the device has {} free", names::bytes(free))));
    Some(match (call.function.api(), call.result) {
        (Api::Cuda, Some(cuda::ERROR_DEINITIALIZED)) => {
            draft.help("CUDA has already shut down: clean up before main returns, not in the destructor of a global")
        }
        (Api::Cuda, Some(cuda::ERROR_OUT_OF_MEMORY)) => draft.help("free device memory first, and look for leaks among the other findings"),
        _ => draft.help("check its arguments, which `cugltrace dump --failures` shows, against the function's documentation"),
    })
}
