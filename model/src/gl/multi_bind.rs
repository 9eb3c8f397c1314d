//! A call of `ARB_multi_bind` that fails still binds its valid entries.

use cugltrace_format::Call;
use cugltrace_format::op::{
    BindingOp, BindingPoints, GlOp, ObjectKind, ObjectRef, TextureBinding, VertexArrayOp,
};

use super::context::GlContext;
use super::object::Objects;

/// Takes in a call that has failed.
///
/// An entry whose name is no object's changes nothing. Where no such name explains the failure, it is
/// not known which entries were bound, and their points are taken to be empty.
pub(super) fn apply_valid_entries(objects: &Objects, context: &mut GlContext, call: &Call, mut op: GlOp) {
    let Some((kind, &mut all @ BindingPoints { count: Some(0..), .. })) = points_of(&mut op) else { return };
    let (group, bindings) = (context.group, &mut context.bindings);
    let is_valid = |name| name == 0 || objects.named(group, kind, name).is_some();
    let is_explained = !all.iter().all(|(_, name)| is_valid(name));
    for (at, _) in all.iter().enumerate().filter(|&(_, (_, name))| is_valid(name)) {
        if let Some((_, points)) = points_of(&mut op) {
            *points = if is_explained { all.entry(at) } else { all.entry(at).cleared() };
        }
        if let GlOp::Binding(op) = op {
            bindings.apply(op, objects, group, |objects, object: ObjectRef| {
                objects.named(group, kind, object.name?)
            });
        } else if let GlOp::VertexArray(op) = op {
            bindings.vertex_arrays.apply(op, call.vertex_array(), |name| objects.named(group, kind, name?));
        }
    }
}

fn points_of<'a, 'call>(op: &'a mut GlOp<'call>) -> Option<(ObjectKind, &'a mut BindingPoints<'call>)> {
    match op {
        GlOp::Binding(BindingOp::BindIndexedBuffers { points, .. })
        | GlOp::VertexArray(VertexArrayOp::BindVertexBuffers { points, .. }) => {
            Some((ObjectKind::Buffer, points))
        }
        GlOp::Binding(
            BindingOp::BindTextures { binding: TextureBinding::Units(points) }
            | BindingOp::BindImages { points, .. },
        ) => Some((ObjectKind::Texture, points)),
        _ => None,
    }
}
