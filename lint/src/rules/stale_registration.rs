use cugltrace_format::Effect;
use cugltrace_model::gl::Object;
use cugltrace_model::sharing::{Resource, Shape};
use cugltrace_model::{Moment, Scene};

use crate::broken_state::BrokenState;
use crate::draft::{Draft, site_key};
use crate::rule::Check;
use crate::{Example, Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: "stale-registration",
    severity: Severity::Error,
    what: "A resource is mapped after its GL object was deleted and another took its place.",
    why: "\
A registration holds on to an object's storage, and not to its name. Once the object is deleted, or
dies with its context, CUDA goes on with the old storage while GL uses the new. Nothing fails, and
the picture freezes. A resize that makes a new object does this, and so does a cache of
registrations by name, since GL gives a deleted object's name to the next.

An object that is not registered is taken for the replacement if two of these hold: it has the old
one's name, it has its size and format, the same line gave it storage, and it was made within a few
calls of the deletion. Otherwise the finding is `deleted-while-registered`.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
glDeleteBuffers(1, &buffer);
glCreateBuffers(1, &buffer);
glNamedBufferData(buffer, 4096, NULL, GL_DYNAMIC_DRAW);
cuGraphicsMapResources(1, &resource, 0); // still the deleted buffer
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsUnregisterResource(resource);
glDeleteBuffers(1, &buffer);
glCreateBuffers(1, &buffer);
glNamedBufferData(buffer, 4096, NULL, GL_DYNAMIC_DRAW);
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "OpenGL 4.6, section 5.1.3, on deleted objects and their names. That CUDA keeps the old storage was measured.",
    checks: &[Check::Resource(&[Effect::MapResources], check)],
};

/// An object that is made within this many calls of a deletion is made beside it.
const NEAR_CALLS: u64 = 8;

fn check(scene: &Scene, resource: &Resource) -> Option<Draft> {
    let old = &scene.gl.objects[resource.object.filter(|_| resource.ended().is_none())?];
    let deleted = old.deleted.as_ref()?;
    let new = replacement(scene, resource, old, deleted)?;
    let (end, note) = match deleted.function.effect {
        Effect::DeleteObjects => ("was deleted", "deleted the old one"),
        _ => ("died with its context", "destroyed the old one, with its last context"),
    };
    let other = if new.name == old.name { "the new one of that name".to_owned() } else { new.to_string() };
    let message = format!("CUDA still maps the {old} that {end}, and not {other}");
    let mut draft = Draft::new(message, scene.call, "mapped the old one")
        .step(&resource.registered, "registered the old one")
        .step(deleted, note)
        .step(new.specified.as_ref(), "made the new one, which is not registered")
        .explains(BrokenState::Replaced(resource.number));
    if let Some(id) = scene.resources().find(|&id| scene.sharing.resources[id].number == resource.number) {
        draft = draft.explains(BrokenState::StaleStorage(id));
    }
    Some(draft.about(old).help(
        "call cuGraphicsUnregisterResource before the object goes, and register the new one; drop a cached registration then too",
    ))
}

/// The object of the current context that the program most likely uses in place of `old`.
fn replacement<'a>(
    scene: &Scene<'a>,
    resource: &Resource,
    old: &Object,
    deleted: &Moment,
) -> Option<&'a Object> {
    let group = scene.gl_context()?.group;
    // An object from before the old one's last use is its sibling.
    let last_use = resource
        .unmapped
        .as_ref()
        .filter(|unmap| unmap.index < deleted.index)
        .unwrap_or(&resource.registered);
    let target = |object: &Object| object.image().map(|image| image.target);
    let is_candidate = |new: &Object| {
        (new.kind, target(new), new.group) == (old.kind, target(old), group)
            && new.deleted.is_none()
            && new.created.index > last_use.index
            && (new.group != old.group || new.created.index + NEAR_CALLS >= deleted.index)
    };
    let candidates =
        scene.gl.objects.iter().filter(|(_, new)| is_candidate(new) && Shape::of(new).bytes() > 0);
    let (id, new) = candidates.max_by_key(|(_, new)| (likeness(old, new, deleted), new.created.index))?;
    (likeness(old, new, deleted) >= 2 && !scene.sharing.resources.is_registered(id)).then_some(new)
}

/// How many signs there are that `new` replaces `old`.
fn likeness(old: &Object, new: &Object, deleted: &Moment) -> usize {
    let line = |object: &Object| object.specified.as_ref().filter(|call| call.site.is_some()).map(site_key);
    let signs = [
        new.name == old.name,
        Shape::of(new) == Shape::of(old),
        line(old).is_some() && line(new) == line(old),
        new.created.index.abs_diff(deleted.index) <= NEAR_CALLS,
    ];
    signs.into_iter().filter(|&sign| sign).count()
}
