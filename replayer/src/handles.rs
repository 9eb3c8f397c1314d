//! The names, handles and addresses that a call makes, takes or ends.

use cugltrace_format::names::cuda;
use cugltrace_format::op::ObjectKind;
use cugltrace_format::{Call, Effect, Scalar};
use cugltrace_model::Scene;
use cugltrace_model::gl::GlContext;

/// A name or handle, as far as one process can tell it from the others that are alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Handle {
    /// The share group or GL context in which a name holds, or 0.
    pub scope: u32,
    pub scalar: Scalar,
    pub value: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Made,
    Taken,
    Ended,
}

impl Handle {
    /// What a value of the parameter at `position` stands for, if its type is a name or handle.
    /// An address is left as it is, though it may lie within what a call made.
    pub fn of(
        context: Option<&GlContext>,
        call: &Call,
        position: usize,
        scalar: Scalar,
        value: u64,
    ) -> Option<Self> {
        use Scalar::*;
        let neighbour = |position: usize| Some(call.args.get(position)?.number()? as u32);
        let (number, group) = context.map_or((0, 0), |context| (context.number, context.group));
        let (scope, scalar) = match scalar {
            Framebuffer | VertexArray => (number, scalar),
            Buffer | Texture | Renderbuffer | Sync => (group, scalar),
            Image => (group, scalar_of(ObjectKind::of_image(neighbour(position + 1)?))),
            Labelled => (group, scalar_of(ObjectKind::identified_by(neighbour(position - 1)?)?)),
            GlContext | Context | Stream | Event | Graph | GraphExecutable | Resource => (0, scalar),
            Array | MipmappedArray | SurfaceObject | TextureObject | DevicePointer => (0, scalar),
            AnyPointer => (0, DevicePointer),
            Opaque if matches!(call.function.effect, Effect::AllocateHost | Effect::FreeHost) => {
                (0, DevicePointer)
            }
            Viewed => match call.field("resType")? as u32 {
                cuda::RESOURCE_TYPE_ARRAY => (0, Array),
                cuda::RESOURCE_TYPE_MIPMAPPED_ARRAY => (0, MipmappedArray),
                _ => (0, DevicePointer),
            },
            _ => return None,
        };
        Some(Self { scope, scalar, value })
    }

    /// The handle of the allocation or mapping that an address lies in. Any other is its own.
    pub fn whole(self, scene: &Scene) -> Self {
        let region = scene.cuda.memory.region(self.value).filter(|_| self.scalar == Scalar::DevicePointer);
        Self { value: region.map_or(self.value, |region| region.start), ..self }
    }
}

pub(crate) fn scalar_of(kind: ObjectKind) -> Scalar {
    match kind {
        ObjectKind::Buffer => Scalar::Buffer,
        ObjectKind::Texture => Scalar::Texture,
        ObjectKind::Renderbuffer => Scalar::Renderbuffer,
    }
}

/// Whether an effect gives a GL object new storage.
pub(crate) fn gives_storage(effect: Effect) -> bool {
    use Effect::*;
    matches!(
        effect,
        BufferData | BufferStorage | TextureImage | TextureStorage | RenderbufferStorage | ExternalImage
    )
}

/// Whether a call that succeeds ends the handles that it is given.
pub(crate) fn ends_handle(call: &Call) -> bool {
    use Effect::*;
    match call.function.effect {
        Delete | DestroyGlContext | DestroyCudaContext | DestroyStream | DestroyEvent => true,
        Free | FreeHost | DestroyArray | DestroyView => true,
        Unregister => call.arg("resource").is_some(),
        DeleteSync => true,
        _ => false,
    }
}

/// Each thing that a kernel's parameters could stand for.
pub(crate) fn kernel_word(value: u64) -> [Handle; 3] {
    [Scalar::DevicePointer, Scalar::SurfaceObject, Scalar::TextureObject].map(|scalar| Handle {
        scope: 0,
        scalar,
        value,
    })
}

/// Every handle of a call that is not null, each [whole](Handle::whole).
pub(crate) fn of<'a>(scene: &'a Scene) -> impl Iterator<Item = (Handle, Role)> + 'a {
    let (call, context) = (scene.call, scene.gl_context());
    let given = call.parameters().enumerate().flat_map(move |(position, (parameter, value))| {
        value.numbers().iter().enumerate().filter_map(move |(at, &word)| {
            let scalar =
                parameter.ty.scalar().or_else(|| Some(parameter.ty.layout()?.fields.get(at)?.scalar))?;
            let role = match (parameter.ty.is_output(), call.function.effect) {
                (true, Effect::PopCudaContext) => Role::Taken,
                (true, _) => Role::Made,
                (false, Effect::Free) if scalar == Scalar::Stream => Role::Taken,
                (false, _) if ends_handle(call) => Role::Ended,
                (false, _) => Role::Taken,
            };
            Some((Handle::of(context, call, position, scalar, word)?, role))
        })
    });
    let returned = call.function.returns.zip(call.returned.number());
    let returned =
        returned.and_then(|(scalar, word)| Some((Handle::of(context, call, 0, scalar, word)?, Role::Made)));
    let words = call.kernel_words().flat_map(kernel_word).map(|handle| (handle, Role::Taken));
    let all = given.chain(returned).chain(words).filter(|(handle, _)| handle.value != 0);
    all.map(|(handle, role)| (handle.whole(scene), role))
}
