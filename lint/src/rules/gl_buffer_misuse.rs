use cugltrace_format::names::gl;
use cugltrace_model::{Misuse, Reason, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: "gl-buffer-misuse",
    severity: Severity::Error,
    what: "A buffer is used against GL's own rules.",
    why: "\
GL refuses to map a buffer twice, to unmap or flush one that is not mapped, to use one while it is
mapped (unless persistently), and any access that its `glBufferStorage` flags do not allow. The call
does nothing, and the program learns of it only from `glGetError`. In a context made with
`KHR_no_error` there is no error, and what the call does is undefined.",
    bad: Example::C(
        "
glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY);
glBufferSubData(GL_ARRAY_BUFFER, 0, 16, bytes); // still mapped
glUnmapBuffer(GL_ARRAY_BUFFER);
",
    ),
    good: Example::C(
        "
glMapBuffer(GL_ARRAY_BUFFER, GL_WRITE_ONLY);
glUnmapBuffer(GL_ARRAY_BUFFER);
glBufferSubData(GL_ARRAY_BUFFER, 0, 16, bytes);
",
    ),
    source: "OpenGL 4.6, sections 6.2 and 6.3.",
    checks: &[Check::Refusal(check)],
};

fn check(scene: &Scene, reason: Reason) -> Option<Draft> {
    let Reason::Misused(id, misuse) = reason else { return None };
    let object = &scene.gl.objects[id];
    let mapped = (object.buffer()?.mapping.as_ref().map(|mapping| &mapping.made), "mapped here");
    let stored = (object.specified.as_ref(), "got its storage here");
    let (state, (earlier, note), help) = match misuse {
        Misuse::MappedTwice => {
            ("is already mapped by OpenGL".to_owned(), mapped, "unmap it first, or keep the first pointer")
        }
        Misuse::NotMapped => (
            "is not mapped by OpenGL".to_owned(),
            mapped,
            "unmap and flush only after a map that succeeded; glBufferData also ends a mapping",
        ),
        Misuse::UsedWhileMapped => (
            "is used while OpenGL has it mapped".to_owned(),
            mapped,
            "unmap it first, or map it with GL_MAP_PERSISTENT_BIT",
        ),
        Misuse::FlushNotExplicit => (
            "was not mapped for explicit flushing".to_owned(),
            mapped,
            "map it with GL_MAP_FLUSH_EXPLICIT_BIT, or do not flush",
        ),
        Misuse::StorageLacks(flags) => (
            format!("has storage without {}", gl::BUFFER_BITS.spell(flags)),
            stored,
            "create it with glBufferStorage and those flags",
        ),
        Misuse::Immutable => {
            ("has immutable storage".to_owned(), stored, "delete it and create a new buffer")
        }
    };
    let consequence = if scene.call.succeeded() { "so GL forbids this" } else { "so GL refused this" };
    Some(
        Draft::new(format!("{object} {state}"), scene.call, consequence)
            .step(earlier, note)
            .about(object)
            .help(help),
    )
}
