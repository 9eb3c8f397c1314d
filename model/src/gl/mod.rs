//! GL's state: contexts, the objects that they share, and what each has bound. It knows nothing of CUDA's.

mod apply;
mod bindings;
mod buffer;
mod check;
mod context;
mod formats;
mod framebuffer;
mod image;
mod lists;
mod multi_bind;
mod object;
mod progress;
mod scene;
mod stacks;
mod state;
mod uses;
mod vertex_array;
mod view;

pub use crate::ids::ObjectId;
pub(crate) use apply::Change;
pub use buffer::{Buffer, LostMapping, Mapping};
pub(crate) use check::check;
pub use context::{Driver, GlContext};
pub use formats::Format;
pub(crate) use formats::is_special;
pub(crate) use image::FACES;
pub use image::{Image, Level};
pub use object::{Object, Objects, Storage};
pub use scene::Transfer;
pub(crate) use scene::{Claims, GlScene};
pub(crate) use state::check_window_call;
pub use state::{Gl, GlThread};
pub(crate) use uses::of as uses;
pub use uses::{Doubt, Role, Use};
