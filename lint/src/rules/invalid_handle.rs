use cugltrace_format::op::Property;
use cugltrace_format::op::ResourceOp;
use cugltrace_model::sharing::{Resource, State};
use cugltrace_model::{Reason, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "invalid-handle",
    severity: Severity::Error,
    what: "A call is given a null, unknown or unregistered resource.",
    why: "\
A null handle gives an error. The driver follows any other without checking it, so a handle that has
been unregistered can crash the program inside the driver, or act on another resource.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsUnregisterResource(resource);
cuGraphicsUnregisterResource(resource); // crashes
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsUnregisterResource(resource);
resource = NULL;
if (resource)
  cuGraphicsUnregisterResource(resource);
",
    ),
    source: "`cuGraphicsUnregisterResource` in the CUDA Driver API. The crash was measured.",
    checks: &[Check::Refusal(check_refusal), Check::Resource(ResourceOp::EFFECTS, check_unregistered)],
};

fn check_refusal(scene: &Scene, reason: Reason) -> Option<Draft> {
    let handle = match reason {
        Reason::UnknownResource(handle) => handle,
        Reason::Unregistered(id) if scene.call.function.effect.is(Property::Interop) => {
            return check_unregistered(scene, &scene.sharing.resources[id]);
        }
        _ => return None,
    };
    let function = words::this_function(scene);
    let (message, help) = if scene.call.resources().is_legacy {
        (
            format!("{function} was given buffer {handle}, which is not registered"),
            "call cuGLRegisterBufferObject first",
        )
    } else if handle == 0 {
        (
            format!("{function} was given a null resource"),
            "register the object first, and check that call's result",
        )
    } else {
        let message = format!("{function} was given {handle:#x}, which no registration returned");
        (message, "pass the handle that registering gave, not a GL name or a variable that was never set")
    };
    Some(Draft::new(message, scene.call, "used it here").help(help))
}

fn check_unregistered(scene: &Scene, resource: &Resource) -> Option<Draft> {
    let State::Unregistered(unregistered) = &resource.state else { return None };
    let message =
        format!("the handle of {} was used after it was unregistered", words::resource(scene.gl, resource));
    let draft =
        Draft::new(message, scene.call, "used the old handle").step(unregistered, "unregistered here");
    Some(
        draft
            .about_resource(scene.gl, resource)
            .help("set the handle to null when you unregister, and register again before any further use"),
    )
}
