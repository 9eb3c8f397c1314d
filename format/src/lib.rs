//! What a trace is: the table of traced functions, the records, and the two encodings of them.
//!
//! A [`Record`] is what the file stores; entering and returning from a call are two records. An
//! [`Entry`] is what consumers read: the records of one call joined into a [`Call`].
//! `docs/format.md` specifies the bytes.

mod call;
pub mod facts;
#[cfg(feature = "files")]
mod file;
pub mod geometry;
#[cfg(feature = "files")]
pub mod jsonl;
pub mod limits;
pub mod names;
pub mod op;
pub mod pixels;
pub mod record;
pub mod runtime;
pub mod short;
mod size;
pub mod spell;
pub mod table;
mod value;
pub mod wire;

pub use call::{Call, Details, Entry};
pub use facts::Facts;
#[cfg(feature = "files")]
pub use file::{ChunkPlace, Ending, OpenError, Piece, PieceReader, Reader, Survey, Version, Writer};
pub use op::Effect;
pub use record::Record;
pub use table::{Api, Family, Function, Scalar, Type};
pub use value::Value;
