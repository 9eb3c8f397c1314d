//! The most that a trace may hold. Each is far above what programs need, and together they bound
//! the memory that reading takes, whatever the file says.

/// The longest body that a record may have.
pub const MAX_RECORD_BYTES: usize = 4 << 20;
/// The most bytes that a chunk may hold, before or after compression.
pub const MAX_CHUNK_BYTES: usize = 2 * MAX_RECORD_BYTES;
/// The most bytes that one [`BlobPiece`](crate::record::BlobPiece) holds.
pub const MAX_PIECE_BYTES: usize = 64 << 10;
/// The most threads that may be alive, or inside a call, at once.
pub const MAX_THREADS: usize = 1 << 18;
/// The most parameters that a signature may have.
pub const MAX_PARAMETERS: usize = 64;
/// The most bytes in all of a trace's signatures together.
pub const MAX_SIGNATURE_BYTES: usize = 2 << 20;
/// The most bytes in the records of all the calls that are in progress at once.
pub const MAX_OPEN_BYTES: usize = 16 << 20;
/// The longest line that is imported.
pub const MAX_LINE_BYTES: usize = 32 << 20;
/// The most child graphs that are described within one another.
pub const MAX_GRAPH_DEPTH: usize = 16;
