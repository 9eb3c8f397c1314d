use cugltrace_model::{Reason, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "no-gl-context",
    severity: Severity::Error,
    what: "An interop call is made on a thread that has no GL context.",
    why: "\
Registering, mapping, unmapping and unregistering all need a GL context that is current on the
calling thread. A new thread has none, and neither has one whose window has closed. After such an
unmap the resource is stuck for good: it can be neither unmapped nor unregistered.

Registering from a second or relaunched thread works, if that thread has a context.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
cuGraphicsUnregisterResource(resource); // too late
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsUnregisterResource(resource);
eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
",
    ),
    source: "\
\"OpenGL Interoperability\" in the CUDA C++ Programming Guide: the GL context has to be current on the
thread that makes interop calls.",
    checks: &[Check::Refusal(check)],
};

fn check(scene: &Scene, reason: Reason) -> Option<Draft> {
    let Reason::NoGlContext = reason else { return None };
    let thread = scene.call.thread;
    let message =
        format!("{} needs an OpenGL context, and thread {thread} has none", words::this_function(scene));
    let mut draft = Draft::new(message, scene.call, format!("called on thread {thread}"));
    if let Some(id) = scene.resources().next() {
        draft = draft.about_resource(scene.gl, &scene.sharing.resources[id]);
    }
    let history = scene.gl.thread(thread);
    if let Some(refused) = history.and_then(|history| history.refused.as_ref()) {
        return Some(draft.step(refused, "should have given the thread a context").help(
            "check that call's result; a context can be current on only one thread, so release it there first or use a shared one",
        ));
    }
    if let Some(released) = history.and_then(|history| history.changed.as_ref()) {
        return Some(draft.step(released, "released the thread's context").help(
            "make the context current again first; at exit, unmap and unregister before the window or context goes",
        ));
    }
    let current = scene.gl.contexts().filter_map(|context| Some((context.number, context.thread?))).min();
    let Some((number, owner)) = current else {
        return Some(
            draft.help(
                "create the window or GL context, and make it current on this thread, before this call",
            ),
        );
    };
    let bound = scene.gl.thread(owner).and_then(|history| history.changed.as_ref());
    Some(draft.step(bound, format!("GL context {number} is current on thread {owner} only")).help(
        "make the interop calls on the thread that has the context, or give this thread a context that shares with it",
    ))
}
