//! Graphs.

use crate::copy::{self, Direction, VolumeCopy};
use crate::driver::{Copy3d, Driver, KernelCall, KernelNode, Node};
use crate::node::{kernel_node, with_node};
use crate::status::Status;
use crate::types::{Address, Handle, Out, ask, given};
use crate::{context, registry};

fn add_copy(
    driver: Driver,
    node: Address,
    graph: Handle,
    after: Address,
    count: usize,
    copy: Copy3d,
) -> Status {
    driver.cuGraphAddMemcpyNode(node, graph, after, count, &copy, context::current(driver)?)
}

fn update_copy(driver: Driver, executable: Handle, node: Handle, copy: Copy3d) -> Status {
    driver.cuGraphExecMemcpyNodeSetParams(executable, node, &copy, context::current(driver)?)
}

fn to_variable(
    driver: Driver,
    symbol: Address,
    from: Address,
    size: usize,
    offset: usize,
    direction: Direction,
) -> Status<Copy3d> {
    Copy3d::of_bytes(copy::in_variable(driver, symbol, offset, size, direction, true)?, from, size, direction)
}

fn from_variable(
    driver: Driver,
    to: Address,
    symbol: Address,
    size: usize,
    offset: usize,
    direction: Direction,
) -> Status<Copy3d> {
    Copy3d::of_bytes(to, copy::in_variable(driver, symbol, offset, size, direction, false)?, size, direction)
}

functions! { Context, driver;
    cudaGraphCreate(graph: Out<Handle>, flags: u32) => cuGraphCreate;
    cudaGraphClone(clone: Out<Handle>, graph: Handle) => cuGraphClone;
    cudaGraphDestroy(graph: Handle) => cuGraphDestroy;
    cudaGraphInstantiate | cudaGraphInstantiateWithFlags(executable: Out<Handle>, graph: Handle, flags: u64)
        => cuGraphInstantiateWithFlags;
    cudaGraphInstantiateWithParams | cudaGraphInstantiateWithParams_ptsz(
        executable: Out<Handle>, graph: Handle, parameters: Address
    ) => cuGraphInstantiateWithParams;
    cudaGraphUpload | cudaGraphUpload_ptsz(executable: Handle, stream: Handle) => cuGraphUpload;
    cudaGraphLaunch | cudaGraphLaunch_ptsz(executable: Handle, stream: Handle) => cuGraphLaunch;
    cudaGraphExecUpdate(executable: Handle, graph: Handle, outcome: Address) => cuGraphExecUpdate_v2;
    cudaGraphExecDestroy(executable: Handle) => cuGraphExecDestroy;

    cudaGraphGetNodes(graph: Handle, nodes: Address, count: Address) => cuGraphGetNodes;
    cudaGraphGetRootNodes(graph: Handle, nodes: Address, count: Address) => cuGraphGetRootNodes;
    cudaGraphNodeGetType(node: Handle, kind: Out<u32>) => cuGraphNodeGetType;
    cudaGraphNodeFindInClone(twin: Out<Handle>, node: Handle, clone: Handle) => cuGraphNodeFindInClone;
    cudaGraphNodeGetEnabled(executable: Handle, node: Handle, is_enabled: Out<u32>) => cuGraphNodeGetEnabled;
    cudaGraphNodeSetEnabled(executable: Handle, node: Handle, is_enabled: u32) => cuGraphNodeSetEnabled;
    cudaGraphDestroyNode(node: Handle) => cuGraphDestroyNode;

    cudaGraphAddDependencies @12 (graph: Handle, from: Address, to: Address, count: usize) => cuGraphAddDependencies;
    cudaGraphAddDependencies_v2 | cudaGraphAddDependencies @13 (
        graph: Handle, from: Address, to: Address, edges: Address, count: usize
    ) => cuGraphAddDependencies_v2;
    cudaGraphRemoveDependencies @12 (graph: Handle, from: Address, to: Address, count: usize)
        => cuGraphRemoveDependencies;
    cudaGraphRemoveDependencies_v2 | cudaGraphRemoveDependencies @13 (
        graph: Handle, from: Address, to: Address, edges: Address, count: usize
    ) => cuGraphRemoveDependencies_v2;
    cudaGraphGetEdges @12 (graph: Handle, from: Address, to: Address, count: Address) => cuGraphGetEdges;
    cudaGraphGetEdges_v2 | cudaGraphGetEdges @13 (graph: Handle, from: Address, to: Address, edges: Address, count: Address)
        => cuGraphGetEdges_v2;
    cudaGraphNodeGetDependencies @12 (node: Handle, nodes: Address, count: Address) => cuGraphNodeGetDependencies;
    cudaGraphNodeGetDependencies_v2 | cudaGraphNodeGetDependencies @13 (
        node: Handle, nodes: Address, edges: Address, count: Address
    ) => cuGraphNodeGetDependencies_v2;
    cudaGraphNodeGetDependentNodes @12 (node: Handle, nodes: Address, count: Address) => cuGraphNodeGetDependentNodes;
    cudaGraphNodeGetDependentNodes_v2 | cudaGraphNodeGetDependentNodes @13 (
        node: Handle, nodes: Address, edges: Address, count: Address
    ) => cuGraphNodeGetDependentNodes_v2;

    cudaGraphAddNode @12 (node: Address, graph: Handle, after: Address, count: usize, given: Option<&mut Node>) {
        with_node(driver, given, |given| driver.cuGraphAddNode_v2(node, graph, after, 0, count, given))
    }
    cudaGraphAddNode_v2 | cudaGraphAddNode @13 (
        node: Address, graph: Handle, after: Address, edges: Address, count: usize, given: Option<&mut Node>
    ) {
        with_node(driver, given, |given| driver.cuGraphAddNode_v2(node, graph, after, edges, count, given))
    }
    cudaGraphNodeSetParams(node: Handle, given: Option<&mut Node>) {
        with_node(driver, given, |given| driver.cuGraphNodeSetParams(node, given))
    }
    cudaGraphExecNodeSetParams(executable: Handle, node: Handle, given: Option<&mut Node>) {
        with_node(driver, given, |given| driver.cuGraphExecNodeSetParams(executable, node, given))
    }
    cudaGraphConditionalHandleCreate(handle: Out<u64>, graph: Handle, default: u32, flags: u32) {
        driver.cuGraphConditionalHandleCreate(handle, graph, context::current(driver)?, default, flags)
    }

    cudaGraphAddKernelNode(node: Address, graph: Handle, after: Address, count: usize, call: Option<&KernelCall>) {
        driver.cuGraphAddKernelNode_v2(node, graph, after, count, &kernel_node(driver, call)?)
    }
    cudaGraphKernelNodeGetParams(node: Handle, found: Out<KernelCall>) {
        let KernelNode { call, kernel, .. } = ask(|found| driver.cuGraphKernelNodeGetParams_v2(node, found))?;
        let function = registry::host_function(driver, if call.function == 0 { kernel } else { call.function });
        found.set(KernelCall { function, ..call })
    }
    cudaGraphKernelNodeSetParams(node: Handle, call: Option<&KernelCall>) {
        driver.cuGraphKernelNodeSetParams_v2(node, &kernel_node(driver, call)?)
    }
    cudaGraphExecKernelNodeSetParams(executable: Handle, node: Handle, call: Option<&KernelCall>) {
        driver.cuGraphExecKernelNodeSetParams_v2(executable, node, &kernel_node(driver, call)?)
    }
    cudaGraphKernelNodeGetAttribute(node: Handle, attribute: u32, value: Address) => cuGraphKernelNodeGetAttribute;
    cudaGraphKernelNodeSetAttribute(node: Handle, attribute: u32, value: Address) => cuGraphKernelNodeSetAttribute;
    cudaGraphKernelNodeCopyAttributes(to: Handle, from: Handle) => cuGraphKernelNodeCopyAttributes;

    cudaGraphAddMemcpyNode(node: Address, graph: Handle, after: Address, count: usize, copy: Option<&VolumeCopy>) {
        add_copy(driver, node, graph, after, count, given(copy)?.for_driver(driver)?)
    }
    cudaGraphAddMemcpyNode1D(
        node: Address, graph: Handle, after: Address, count: usize, to: Address, from: Address, size: usize,
        direction: Direction
    ) {
        add_copy(driver, node, graph, after, count, Copy3d::of_bytes(to, from, size, direction)?)
    }
    cudaGraphAddMemcpyNodeToSymbol(
        node: Address, graph: Handle, after: Address, count: usize, symbol: Address, from: Address, size: usize,
        offset: usize, direction: Direction
    ) {
        add_copy(driver, node, graph, after, count, to_variable(driver, symbol, from, size, offset, direction)?)
    }
    cudaGraphAddMemcpyNodeFromSymbol(
        node: Address, graph: Handle, after: Address, count: usize, to: Address, symbol: Address, size: usize,
        offset: usize, direction: Direction
    ) {
        add_copy(driver, node, graph, after, count, from_variable(driver, to, symbol, size, offset, direction)?)
    }
    cudaGraphMemcpyNodeSetParams(node: Handle, copy: Option<&VolumeCopy>) {
        driver.cuGraphMemcpyNodeSetParams(node, &given(copy)?.for_driver(driver)?)
    }
    cudaGraphMemcpyNodeSetParams1D(node: Handle, to: Address, from: Address, size: usize, direction: Direction) {
        driver.cuGraphMemcpyNodeSetParams(node, &Copy3d::of_bytes(to, from, size, direction)?)
    }
    cudaGraphMemcpyNodeSetParamsToSymbol(
        node: Handle, symbol: Address, from: Address, size: usize, offset: usize, direction: Direction
    ) {
        driver.cuGraphMemcpyNodeSetParams(node, &to_variable(driver, symbol, from, size, offset, direction)?)
    }
    cudaGraphMemcpyNodeSetParamsFromSymbol(
        node: Handle, to: Address, symbol: Address, size: usize, offset: usize, direction: Direction
    ) {
        driver.cuGraphMemcpyNodeSetParams(node, &from_variable(driver, to, symbol, size, offset, direction)?)
    }
    cudaGraphExecMemcpyNodeSetParams(executable: Handle, node: Handle, copy: Option<&VolumeCopy>) {
        update_copy(driver, executable, node, given(copy)?.for_driver(driver)?)
    }
    cudaGraphExecMemcpyNodeSetParams1D(
        executable: Handle, node: Handle, to: Address, from: Address, size: usize, direction: Direction
    ) {
        update_copy(driver, executable, node, Copy3d::of_bytes(to, from, size, direction)?)
    }
    cudaGraphExecMemcpyNodeSetParamsToSymbol(
        executable: Handle, node: Handle, symbol: Address, from: Address, size: usize, offset: usize, direction: Direction
    ) {
        update_copy(driver, executable, node, to_variable(driver, symbol, from, size, offset, direction)?)
    }
    cudaGraphExecMemcpyNodeSetParamsFromSymbol(
        executable: Handle, node: Handle, to: Address, symbol: Address, size: usize, offset: usize, direction: Direction
    ) {
        update_copy(driver, executable, node, from_variable(driver, to, symbol, size, offset, direction)?)
    }

    cudaGraphAddMemsetNode(node: Address, graph: Handle, after: Address, count: usize, fill: Address) {
        driver.cuGraphAddMemsetNode(node, graph, after, count, fill, context::current(driver)?)
    }
    cudaGraphMemsetNodeGetParams(node: Handle, fill: Address) => cuGraphMemsetNodeGetParams;
    cudaGraphMemsetNodeSetParams(node: Handle, fill: Address) => cuGraphMemsetNodeSetParams;
    cudaGraphExecMemsetNodeSetParams(executable: Handle, node: Handle, fill: Address) {
        driver.cuGraphExecMemsetNodeSetParams(executable, node, fill, context::current(driver)?)
    }

    cudaGraphAddHostNode(node: Address, graph: Handle, after: Address, count: usize, call: Address) => cuGraphAddHostNode;
    cudaGraphHostNodeGetParams(node: Handle, call: Address) => cuGraphHostNodeGetParams;
    cudaGraphHostNodeSetParams(node: Handle, call: Address) => cuGraphHostNodeSetParams;
    cudaGraphExecHostNodeSetParams(executable: Handle, node: Handle, call: Address) => cuGraphExecHostNodeSetParams;

    cudaGraphAddEventRecordNode(node: Address, graph: Handle, after: Address, count: usize, event: Handle)
        => cuGraphAddEventRecordNode;
    cudaGraphEventRecordNodeGetEvent(node: Handle, event: Out<Handle>) => cuGraphEventRecordNodeGetEvent;
    cudaGraphEventRecordNodeSetEvent(node: Handle, event: Handle) => cuGraphEventRecordNodeSetEvent;
    cudaGraphExecEventRecordNodeSetEvent(executable: Handle, node: Handle, event: Handle)
        => cuGraphExecEventRecordNodeSetEvent;
    cudaGraphAddEventWaitNode(node: Address, graph: Handle, after: Address, count: usize, event: Handle)
        => cuGraphAddEventWaitNode;
    cudaGraphEventWaitNodeGetEvent(node: Handle, event: Out<Handle>) => cuGraphEventWaitNodeGetEvent;
    cudaGraphEventWaitNodeSetEvent(node: Handle, event: Handle) => cuGraphEventWaitNodeSetEvent;
    cudaGraphExecEventWaitNodeSetEvent(executable: Handle, node: Handle, event: Handle)
        => cuGraphExecEventWaitNodeSetEvent;

    cudaGraphAddChildGraphNode(node: Address, graph: Handle, after: Address, count: usize, child: Handle)
        => cuGraphAddChildGraphNode;
    cudaGraphChildGraphNodeGetGraph(node: Handle, child: Out<Handle>) => cuGraphChildGraphNodeGetGraph;
    cudaGraphExecChildGraphNodeSetParams(executable: Handle, node: Handle, child: Handle)
        => cuGraphExecChildGraphNodeSetParams;
    cudaGraphAddEmptyNode(node: Address, graph: Handle, after: Address, count: usize) => cuGraphAddEmptyNode;
    cudaGraphAddMemAllocNode(node: Address, graph: Handle, after: Address, count: usize, allocation: Address)
        => cuGraphAddMemAllocNode;
    cudaGraphAddMemFreeNode(node: Address, graph: Handle, after: Address, count: usize, pointer: Address)
        => cuGraphAddMemFreeNode;
}
