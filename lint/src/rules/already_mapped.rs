use cugltrace_format::Effect;
use cugltrace_model::{Reason, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "already-mapped",
    severity: Severity::Error,
    what: "A call needs a resource that is not mapped, and it is.",
    why: "\
Maps do not nest, and a resource's flags cannot change while it is mapped. A list is all or nothing:
if one entry is mapped, or is there twice, none of the others gets mapped.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
for (int frame = 0; frame < 2; frame++)
  cuGraphicsMapResources(1, &resource, 0); // fails in the second frame
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
for (int frame = 0; frame < 2; frame++) {
  cuGraphicsMapResources(1, &resource, 0);
  cuGraphicsUnmapResources(1, &resource, 0);
}
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "`cuGraphicsMapResources` and `cuGraphicsResourceSetMapFlags` in the CUDA Driver API.",
    checks: &[Check::Refusal(check)],
};

fn check(scene: &Scene, reason: Reason) -> Option<Draft> {
    let (Reason::Mapped(id) | Reason::ListedTwice(id)) = reason else { return None };
    let resource = &scene.sharing.resources[id];
    let name = words::resource(scene.gl, resource);
    let draft = match (scene.call.function.effect, reason) {
        (Effect::MapResources, Reason::ListedTwice(_)) => Draft::new(
            format!("{name} is in the list to map twice"),
            scene.call,
            "so none of the list was mapped",
        )
        .help("list each resource once"),
        (Effect::MapResources, _) => {
            Draft::new(format!("{name} is already mapped for CUDA"), scene.call, "tried to map it again")
                .help("call cuGraphicsUnmapResources after each map, on every path")
        }
        (Effect::SetMapFlags, _) => Draft::new(
            format!("the flags of {name} cannot change while it is mapped"),
            scene.call,
            "tried to change them",
        )
        .help("set the flags before cuGraphicsMapResources"),
        _ => return None,
    };
    let mapped = resource.mapping().map(|mapping| &mapping.made);
    Some(draft.step(mapped, "mapped here, and not unmapped since").about_resource(scene.gl, resource))
}
