//! The exports of the traced functions, made from the call table.

use cugltrace_capture::{Arguments, Memory};
use cugltrace_format::table::{Word, abi, functions};
use cugltrace_simulator::Simulator;

use crate::export::{Export, export};

macro_rules! traced {
    ($($id:literal $name:ident $(@$since:literal)?
        ($($parameter:ident: $ty:ident $(($($detail:tt)*))?),*) -> Status => $effect:expr;)*) => {
        pub const EXPORTS: &[Export] = &[$(export!($name $($since)?)),*];
        $(
            #[unsafe(no_mangle)]
            unsafe extern "system" fn $name($($parameter: abi::$ty),*) -> abi::Status {
                let (function, words) = (&functions::$name, &[$($parameter.to_word()),*]);
                // SAFETY: the program keeps the function's contract. Like a real driver, this one crashes if not.
                unsafe { Simulator::call(&Arguments { function, words, memory: Memory::trusted(words) }) }
            }
        )*
    };
}

cugltrace_format::cuda_functions!(traced);
