//! Calls any function of the table, with the C types that its line gives.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::mem::transmute;
use std::num::NonZeroUsize;

use cugltrace_format::table::{Word, abi};
use cugltrace_format::{Api, Function};

macro_rules! calls {
    ($($id:literal $name:ident $(@$since:literal)?
        ($($parameter:ident: $ty:ident $(($($detail:tt)*))?),*) $(-> $returns:ident)? => $effect:expr;)*) => {
        #[allow(unused_parens)]
        pub unsafe fn call(id: u16, address: *const c_void, words: &[u64]) -> u64 {
            let mut words = words.iter();
            let mut next = || words.next().copied().unwrap_or(0);
            match id {
                $($id => {
                    type Signature = unsafe extern "system" fn($(abi::$ty),*) -> ($(abi::$returns)?);
                    // SAFETY: the table gives the function's signature, and the caller vouches for the rest.
                    unsafe {
                        transmute::<*const c_void, Signature>(address)($(<abi::$ty>::from_word(next())),*).to_word()
                    }
                })*
                _ => unreachable!("only functions of the table are looked up"),
            }
        }
    };
}

mod gl {
    use super::*;
    cugltrace_format::gl_functions!(calls);
}

mod cuda {
    use super::*;
    cugltrace_format::cuda_functions!(calls);
}

/// A function of the table, as a driver implements it.
#[derive(Clone, Copy)]
pub struct Entry {
    function: &'static Function,
    address: NonZeroUsize,
}

impl Entry {
    /// Gives the function's return value.
    ///
    /// # Safety
    /// [`Entries::get`] must have been given the true address.
    /// Each word that the function takes for a pointer must lead to as much memory as it will use.
    pub unsafe fn call(self, words: &[u64]) -> u64 {
        let call = if self.function.api() == Api::Cuda { cuda::call } else { gl::call };
        // SAFETY: the address was looked up under the function's name, and the caller vouches for the words.
        unsafe { call(self.function.id, self.address.get() as *const c_void, words) }
    }
}

/// The functions that have been looked up in one driver, by id.
#[derive(Default)]
pub struct Entries(Vec<Option<Entry>>);

impl Entries {
    /// `None` if the driver lacks the function, or the table does.
    pub fn get(
        &mut self,
        function: &'static Function,
        look_up: impl FnOnce(&CStr) -> usize,
    ) -> Option<Entry> {
        let id = usize::from(function.id);
        if let Some(Some(entry)) = self.0.get(id)
            && std::ptr::eq(entry.function, function)
        {
            return Some(*entry);
        }
        // A trace can describe a function of its own, under any name.
        if !Function::by_id(function.id).is_some_and(|known| std::ptr::eq(known, function)) {
            return None;
        }
        self.0.resize(self.0.len().max(id + 1), None);
        self.0[id] = NonZeroUsize::new(look_up(&CString::new(function.name).ok()?))
            .map(|address| Entry { function, address });
        self.0[id]
    }
}
