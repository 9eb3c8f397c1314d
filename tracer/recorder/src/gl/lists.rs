//! What the recorder must know of a context's display lists.

use cugltrace_format::facts;
use cugltrace_format::names::gl;
use cugltrace_format::op::ListOp;
use rustc_hash::FxHashMap;

use crate::call::Call;

/// The capabilities that decide what a draw touches.
pub const DRAW_CAPABILITIES: [u32; 9] = [
    gl::TEXTURE_1D,
    gl::TEXTURE_2D,
    gl::TEXTURE_3D,
    gl::TEXTURE_RECTANGLE,
    gl::TEXTURE_CUBE_MAP,
    gl::RASTERIZER_DISCARD,
    gl::SCISSOR_TEST,
    gl::FRAGMENT_PROGRAM_ARB,
    gl::FRAGMENT_PROGRAM_NV,
];

#[derive(Default)]
pub struct Lists {
    open: Option<OpenList>,
    /// The lists that end after a `glBegin` or `glEnd` whose partner is outside them, with whether it is the first.
    unbalanced: FxHashMap<u32, bool>,
}

struct OpenList {
    name: u32,
    executes: bool,
    /// Its calls of `glBegin`, less those of `glEnd`.
    begins: i32,
    sets_state: bool,
}

impl Lists {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Takes in an untraced call that changes what draws touch.
    pub fn note_state(&mut self) {
        if let Some(open) = &mut self.open {
            open.sets_state = true;
        }
    }

    /// Takes in a `glBegin` or `glEnd`, and says whether it runs now.
    pub fn note_primitive(&mut self, begins: bool) -> bool {
        let Some(open) = &mut self.open else { return true };
        open.begins = open.begins.saturating_add(if begins { 1 } else { -1 });
        open.executes
    }

    /// Whether a call of lists leaves the context between `glBegin` and `glEnd`, if it changes that.
    pub fn leaves_within_begin(&mut self, call: &Call) -> Option<bool> {
        if self.unbalanced.is_empty() {
            return None;
        }
        let decoded = call.decode();
        let Some(ListOp::CallLists { lists }) = ListOp::of(&decoded) else { return None };
        let begins = lists.iter(0).filter_map(|name| self.unbalanced.get(&name).copied()).last()?;
        self.note_primitive(begins).then_some(begins)
    }

    /// Follows a call that has made or ended a list.
    pub fn follow(&mut self, call: &Call) {
        match ListOp::of(&call.decode()) {
            Some(ListOp::NewList { list, executes }) => {
                self.open = Some(OpenList { name: list, executes, begins: 0, sets_state: false });
            }
            Some(ListOp::EndList) if let Some(list) = self.open.take() => {
                match list.begins {
                    0 => self.unbalanced.remove(&list.name),
                    begins => self.unbalanced.insert(list.name, begins > 0),
                };
                if list.sets_state {
                    call.writer().fact(facts::LIST_SETS_STATE, 1);
                }
            }
            Some(ListOp::DeleteLists { first, count }) => {
                self.unbalanced.retain(|name, _| name.wrapping_sub(first) >= count)
            }
            _ => {}
        }
    }
}
