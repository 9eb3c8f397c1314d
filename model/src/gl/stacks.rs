//! Pushing and popping attributes, as far as that saves what the model follows (OpenGL 4.6 compatibility profile, section 21.6).

use cugltrace_format::names::gl;
use cugltrace_format::op::StackOp;

use super::bindings::Bindings;
use super::image;
use super::object::Objects;
use super::saved_state::{ClientState, ServerState, Textures};
use crate::ids::ObjectId;

impl Bindings {
    pub(super) fn apply_to_stack(&mut self, op: StackOp, objects: &Objects) {
        match op {
            StackOp::PushAttributes { mask } => {
                let bound = self.slots.iter().filter(|((target, _), _)| image::is_target(*target));
                let textures = (mask & gl::TEXTURE_BIT != 0).then(|| Textures {
                    active_unit: self.texture_unit,
                    bound: bound.map(|(&slot, &id)| (slot, id)).collect(),
                });
                let list_base = (mask & gl::LIST_BIT != 0).then_some(self.list_base);
                self.stacks.server.push(ServerState { textures, list_base });
            }
            StackOp::PopAttributes => {
                let Some(ServerState { textures, list_base }) = self.stacks.server.pop() else { return };
                self.list_base = list_base.unwrap_or(self.list_base);
                if let Some(Textures { active_unit, bound }) = textures {
                    self.texture_unit = active_unit;
                    self.slots.retain(|&(target, _), _| !image::is_target(target));
                    self.slots.extend(bound.into_iter().filter(|&(_, id)| is_alive(objects, id)));
                }
            }
            StackOp::PushClientAttributes { mask, resets } => {
                let pixels = [
                    (self.pack, self.buffer(gl::PIXEL_PACK_BUFFER)),
                    (self.unpack, self.buffer(gl::PIXEL_UNPACK_BUFFER)),
                ];
                self.stacks.client.push(ClientState {
                    pixels: (mask & gl::CLIENT_PIXEL_STORE_BIT != 0).then_some(pixels),
                    arrays: (mask & gl::CLIENT_VERTEX_ARRAY_BIT != 0)
                        .then(|| (self.vertex_arrays.save(), self.buffer(gl::ARRAY_BUFFER))),
                });
                if resets {
                    self.reset_client_state(mask, objects);
                }
            }
            StackOp::PopClientAttributes => {
                if let Some(state) = self.stacks.client.pop() {
                    self.restore_client_state(state, objects);
                }
            }
            StackOp::ResetClientAttributes { mask } => self.reset_client_state(mask, objects),
        }
    }

    fn reset_client_state(&mut self, mask: u32, objects: &Objects) {
        let defaults = ClientState {
            pixels: (mask & gl::CLIENT_PIXEL_STORE_BIT != 0).then(Default::default),
            arrays: (mask & gl::CLIENT_VERTEX_ARRAY_BIT != 0).then(|| (self.vertex_arrays.defaults(), None)),
        };
        self.restore_client_state(defaults, objects);
    }

    fn restore_client_state(&mut self, state: ClientState, objects: &Objects) {
        let living = |buffer: Option<ObjectId>| buffer.filter(|&id| is_alive(objects, id));
        if let Some([(pack, pack_buffer), (unpack, unpack_buffer)]) = state.pixels {
            (self.pack, self.unpack) = (pack, unpack);
            self.bind_buffer(gl::PIXEL_PACK_BUFFER, living(pack_buffer));
            self.bind_buffer(gl::PIXEL_UNPACK_BUFFER, living(unpack_buffer));
        }
        if let Some((arrays, array_buffer)) = state.arrays {
            self.vertex_arrays.restore(arrays, |id| is_alive(objects, id));
            self.bind_buffer(gl::ARRAY_BUFFER, living(array_buffer));
        }
    }
}

fn is_alive(objects: &Objects, id: ObjectId) -> bool {
    objects.get(id).is_some_and(|object| object.deleted.is_none())
}
