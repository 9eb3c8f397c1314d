//! Descriptions of a graph's nodes, turned into the driver's.

use cugltrace_format::names::cuda::{GRAPH_NODE_TYPE_KERNEL, GRAPH_NODE_TYPE_MEMCPY, GRAPH_NODE_TYPE_MEMSET};

use crate::copy::VolumeCopy;
use crate::driver::{Details, Driver, KernelCall, KernelNode, Node, WithHeader};
use crate::status::{ERROR_INVALID_VALUE, Status};
use crate::types::{Out, given};
use crate::{context, registry};

pub fn kernel_node(driver: Driver, call: Option<&KernelCall>) -> Status<KernelNode> {
    let call = *given(call)?;
    Ok(KernelNode {
        call: KernelCall { function: registry::function(driver, call.function)?, ..call },
        ..KernelNode::default()
    })
}

/// Makes a call with the driver's form of a node. Kinds that have outputs are alike in both.
pub fn with_node(driver: Driver, node: Option<&mut Node>, call: impl FnOnce(Out<Node>) -> Status) -> Status {
    let (node, context) = (node.ok_or(ERROR_INVALID_VALUE)?, context::current(driver)?);
    let mut own = Node { details: Details { words: [0; _] }, ..*node };
    // SAFETY: the kind says which member the program has set, and any bits will do for each.
    unsafe {
        match node.kind {
            GRAPH_NODE_TYPE_KERNEL => {
                own.details.kernel = kernel_node(driver, Some(&node.details.kernel.call))?
            }
            GRAPH_NODE_TYPE_MEMCPY => {
                const { assert!(size_of::<WithHeader<VolumeCopy>>() <= size_of::<Details>()) };
                let WithHeader(.., copy) = (&raw const node.details).cast::<WithHeader<VolumeCopy>>().read();
                own.details.copy = WithHeader(0, context, copy.for_driver(driver)?)
            }
            GRAPH_NODE_TYPE_MEMSET => {
                own.details.fill = node.details.fill;
                own.details.fill.3 = context;
            }
            _ => return call(Out::to(node)),
        }
    }
    call(Out::to(&mut own))
}
