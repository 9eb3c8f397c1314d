//! The exported functions, as `cuGetProcAddress` knows them, and their results.

use cugltrace_driver::cuda::variants::Request;
use cugltrace_format::names::cuda::{ERROR_UNKNOWN, SUCCESS};
use cugltrace_simulator::{Simulator, Status};

pub struct Export {
    pub name: &'static str,
    /// The first CUDA version for which this is the variant to use.
    pub since: u32,
    pub address: *const (),
}

/// The entry for a function in a list of exports.
macro_rules! export {
    ($name:ident $($since:literal)?) => {
        $crate::export::Export { name: stringify!($name), since: 0 $(+ $since)?, address: $name as *const () }
    };
}
pub(crate) use export;

/// The variant of a function that a request means. Of equals, the last wins.
pub fn choose(lists: &[&'static [Export]], base_name: &str, request: Request) -> Option<&'static Export> {
    let exports = lists.iter().copied().flatten();
    let variants = exports
        .filter(|export| export.name.split('_').next() == Some(base_name) && export.since <= request.version);
    let ranked = variants.filter_map(|export| {
        let has_per_thread_stream = export.name.ends_with("_ptsz") || export.name.ends_with("_ptds");
        Some((export, request.rank(export.since, has_per_thread_stream)?))
    });
    ranked.max_by(|(_, left), (_, right)| left.cmp(right)).map(|(export, _)| export)
}

/// Runs a function's body on the simulator, and gives its `CUresult`.
pub fn answer(body: impl FnOnce(&mut Simulator) -> Status) -> u32 {
    Simulator::with(body).map_or(ERROR_UNKNOWN, |status| status.err().unwrap_or(SUCCESS))
}
