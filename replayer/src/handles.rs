//! Names, handles and addresses, told apart by the context or share group in which they hold.

use cugltrace_format::op::Role;
use cugltrace_format::table::Scope;
use cugltrace_format::{Call, Scalar};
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

impl Handle {
    /// What a value of the parameter at `position` stands for, if its type is a name or handle.
    /// An address is left as it is, though it may lie within what a call made.
    #[inline]
    pub fn of(
        context: Option<&GlContext>,
        call: &Call,
        position: usize,
        scalar: Scalar,
        value: u64,
    ) -> Option<Self> {
        Self::scoped(context, call.resolve(position, scalar), value)
    }

    /// One that holds in the whole process.
    pub fn global(scalar: Scalar, value: u64) -> Self {
        Self { scope: 0, scalar, value }
    }

    /// The handle of the allocation or mapping that an address lies in. Any other is its own.
    pub fn whole(self, scene: &Scene) -> Self {
        let region = scene.cuda.memory.region(self.value).filter(|_| self.scalar == Scalar::DevicePointer);
        Self { value: region.map_or(self.value, |region| region.start), ..self }
    }

    #[inline]
    fn scoped(context: Option<&GlContext>, scalar: Scalar, value: u64) -> Option<Self> {
        // A trace holds no code, so modules and kernels are never made again.
        let kind = scalar.handle().filter(|_| !matches!(scalar, Scalar::Module | Scalar::Kernel))?;
        let scope = context.map_or(0, |context| match kind.scope {
            Scope::GlContext => context.number,
            Scope::ShareGroup => context.group,
            Scope::Process => 0,
        });
        Some(Self { scope, scalar, value })
    }
}

/// Each handle that a word among a kernel's parameters could be.
pub(crate) fn kernel_word(value: u64) -> [Handle; 3] {
    [Scalar::DevicePointer, Scalar::SurfaceObject, Scalar::TextureObject]
        .map(|scalar| Handle::global(scalar, value))
}

/// Every handle of a call that is not null, each [whole](Handle::whole).
pub(crate) fn of<'a>(scene: &'a Scene) -> impl Iterator<Item = (Handle, Role)> + 'a {
    let (call, context) = (scene.call, scene.gl_context());
    let given = call
        .handles()
        .filter_map(move |used| Some((Handle::scoped(context, used.scalar, used.value)?, used.role)));
    let words = call.kernel_words().filter(|&word| word != 0).flat_map(kernel_word);
    given.chain(words.map(|handle| (handle, Role::Taken))).map(|(handle, role)| (handle.whole(scene), role))
}
