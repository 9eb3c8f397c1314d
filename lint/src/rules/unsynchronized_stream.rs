use cugltrace_format::Effect;
use cugltrace_format::op::Mode;
use cugltrace_model::cuda::{StreamId, Touch};
use cugltrace_model::sharing::Resource;
use cugltrace_model::{Moment, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "unsynchronized-stream",
    severity: Severity::Error,
    what: "Work on a resource is not ordered between its map and its unmap.",
    why: "\
A map orders GL's earlier work before later work *in its stream*, and an unmap orders earlier work
*in its stream* before GL's. Work in another stream races with GL, silently.

Work is in order if it is in the same stream, if events join the streams, if the legacy default
stream's rules do (they leave out non-blocking streams), or if the program waited in between. A
`glFinish` just before the map leaves GL nothing to race with at that end.",
    bad: Example::C(
        "
cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
launch(pointer, stream);
cuGraphicsUnmapResources(1, &resource, 0); // does not wait for `stream`
cuCtxSynchronize();
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, stream);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
launch(pointer, stream);
cuGraphicsUnmapResources(1, &resource, stream);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "\
`cuGraphicsMapResources` and `cuGraphicsUnmapResources` in the CUDA Driver API, and its section
\"Stream synchronization behavior\".",
    checks: &[Check::Touch(check_start), Check::Resource(&[Effect::UnmapResources], check_finish)],
};

fn check_start(scene: &Scene, touch: &Touch) -> Option<Draft> {
    let resource = &scene.sharing.resources[touch.resource];
    let mapping = resource.mapping().filter(|_| touch.access.mode != Mode::View)?;
    let map = mapping.position.filter(|&map| !scene.follows(map))?;
    let draft = draft(scene, resource, scene.call.into(), scene.stream()?);
    Some(
        draft.step(
            &mapping.made,
            format!("mapped in {}: the work can start before GL has finished", map.stream),
        ),
    )
}

fn check_finish(scene: &Scene, resource: &Resource) -> Option<Draft> {
    let unordered = resource.mapping()?.work.values().filter(|(position, _)| !scene.follows(*position));
    let (position, work) = unordered.min_by_key(|(_, work)| work.index)?;
    let note = format!("unmapped in {}: GL can go on before the work has finished", scene.stream()?);
    Some(draft(scene, resource, work.clone(), position.stream).call(scene.call, note))
}

fn draft(scene: &Scene, resource: &Resource, work: Moment, stream: StreamId) -> Draft {
    let name = words::resource(scene.gl, resource);
    Draft::new(format!("work on {name} in {stream} races with OpenGL"), work, format!("used it in {stream}"))
        .once_for(resource)
        .about_resource(scene.gl, resource)
        .help("map, work and unmap in one stream, or join the streams at both ends with cuEventRecord and cuStreamWaitEvent")
}
