//! A reference to an earlier call.

use std::sync::Arc;

use cugltrace_format::record::Site;
use cugltrace_format::{Call, Function};

/// As much of a call as a message needs in order to point at it.
#[derive(Clone, Debug, PartialEq)]
pub struct Moment {
    /// The call's index.
    pub index: u64,
    /// The thread that made it.
    pub thread: u32,
    /// The function.
    pub function: &'static Function,
    /// Its recorded result, unless it never returned.
    pub result: Option<u32>,
    /// Where the program made it.
    pub site: Option<Arc<Site>>,
    /// The name of the kernel that it launched or, for a graph, of the one that is meant.
    pub kernel: Option<Arc<str>>,
}

impl From<&Call> for Moment {
    fn from(call: &Call) -> Self {
        Self {
            index: call.index,
            thread: call.thread,
            function: call.function,
            result: call.result,
            site: call.details().site.clone(),
            kernel: call.kernel_name().map(Arc::from),
        }
    }
}

impl From<&Moment> for Moment {
    fn from(moment: &Moment) -> Self {
        moment.clone()
    }
}
