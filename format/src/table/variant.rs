//! What sets a function apart from the others of its effect, where its parameters do not say.

/// The word in brackets after a line's effect. Only [`crate::op`] reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    // Where storage or texels come from
    Imported,
    ClientBuffer,
    Compressed,
    FromFramebuffer,
    Clear,

    // What is attached to a framebuffer
    Image2D,
    Partial,

    // How shaders see an attribute
    Integer,
    Double,

    // Which fixed-function array is set
    Vertex,
    Normal,
    Color,
    SecondaryColor,
    Index,
    TexCoord,
    FogCoord,
    EdgeFlag,

    // Draws and transform feedback
    Multiple,
    Pause,

    // Attribute stacks and queries
    Reset,
    ToQueryBuffer,

    // How GL's work is ordered
    Finish,
    Flush,
    Barrier,
    Fence,
    ClientWait,
    ServerWait,

    // CUDA's deprecated interface, which names a resource by its GL buffer
    BufferObject,

    // CUDA's green contexts
    Green,

    // CUDA's memory
    Managed,
    Peer,
    EglImage,

    // Which kind of a graph's node is set
    KernelNode,
    CopyNode,
    FillNode,
    ChildNode,
    WaitNode,
    RecordNode,
    SemaphoreSignalNode,
    SemaphoreWaitNode,

    // What a Vulkan queue is given
    SecondSubmit,
    BindSparse,
    Present,

    // What Vulkan exports
    WindowsHandle,

    // CUDA's modules
    FromFile,
    GetFunction,
    Unload,
}
