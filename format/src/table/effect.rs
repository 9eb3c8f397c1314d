//! What a function does, and what is true of all that do so. `effects.rs` declares each effect.

use super::effects;
use crate::record::Signature;

/// Something that is true of every function with some [`Effect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// A name or handle that it gives is a new one, even if the driver has used that value before.
    MakesHandle,
    /// It may end a context, and with that objects that it does not name.
    EndsContext,
    /// It ends a name, handle or allocation, which the driver may then give out again.
    EndsHandle,
    /// It only sets state of the calling thread's own GL context.
    SetsState,
    /// It gives a GL object new storage.
    GivesStorage,
    /// It may give the GPU something to do with a GL object's contents.
    QueuesGlWork,
    /// It handles a graphics resource, or asks which device could.
    Interop,
    /// It shares by means whose ordering is not modelled.
    External,
    /// It runs the current GL program, or the fixed-function pipeline.
    RunsProgram,
    /// It may take a range of the process's addresses.
    TakesAddressSpace,
    /// Its site is always recorded, since a later finding may point back to it.
    SiteAlways,
    /// Its site is recorded from the first registration on. That is the default for CUDA; for GL, it is
    /// while CUDA has something mapped.
    SiteOnceShared,
    /// Its site is recorded only if it fails. So is that of a call that [sets state](Self::SetsState).
    SiteOnFailure,
}

/// Whether a call can be made again from its trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rerun {
    /// The trace holds all that it needs.
    Exact,
    /// It needs code or drawing state, which a trace lacks. An exported program has stand-ins for them.
    StandIn,
    /// It needs something that has no stand-in.
    Never,
}

impl Effect {
    /// Whether its declaration gives it this property.
    #[inline]
    pub const fn is(self, property: Property) -> bool {
        self.properties() & 1 << property as u32 != 0
    }
}

macro_rules! declare_effects {
    (|$call:ident| $(
        $(#[$group_doc:meta])* $group:ident $(<$life:lifetime>)? in $wrap:path {$(
            $(#[$doc:meta])* $effect:ident: $rerun:ident $([$($property:ident)+])?
            $({$($(#[$field_doc:meta])* $field:ident: $ty:ty = $value:expr),+ $(,)?})?
        )+}
    )+) => {
        /// What a function does. Its aliases and variants have the same effect.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Effect {
            $($($(#[$doc])* $effect,)+)+
            /// A function that this version does not have, as its trace describes it.
            Unknown(&'static Signature),
        }

        impl Effect {
            /// Whether its calls can be made again. [`Call::rerun`](crate::Call::rerun) knows the exceptions.
            pub const fn rerun(self) -> Rerun {
                match self {
                    $($(Self::$effect => Rerun::$rerun,)+)+
                    Self::Unknown(_) => Rerun::Never,
                }
            }

            /// A bit for each [`Property`].
            #[inline]
            const fn properties(self) -> u32 {
                match self {
                    $($(Self::$effect => 0 $($(| 1 << Property::$property as u32)+)?,)+)+
                    Self::Unknown(_) => 0,
                }
            }
        }
    };
}

effects!(declare_effects);
