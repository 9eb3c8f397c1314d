//! Observes the runtime's calls. One is recorded only if it returns an error that no call of the driver shows.

use cugltrace_format::names::cuda::SUCCESS;
use cugltrace_format::table::{Family, functions};
use cugltrace_format::{Function, Type};
use cugltrace_sys::arch::{Frame, PASSES_COPIES};
use cugltrace_sys::detour::{Handler, Intercepted};
use cugltrace_sys::errno;

use crate::call::Pending;
use crate::runtime::current;
use crate::trace::{self, Traced};

/// What observes the entry point of this name, and its context, if the table has the function.
pub fn handler(name: &str) -> Option<(Handler, usize)> {
    let name = name.trim_end_matches("_ptsz").trim_end_matches("_ptds");
    let function = Function::of(Family::Runtime).find(|function| function.name == name)?;
    Some((observe, &raw const *function as usize))
}

unsafe extern "C-unwind" fn observe(context: usize, original: usize, call: Intercepted) -> u64 {
    // SAFETY: `handler` gave the function as the context, and the table describes its arguments.
    unsafe {
        let function = &*(context as *const Function);
        let (words, errno) = (call.words(word_count(function)), errno::Carried::from_caller());
        let (returned, driver_error) =
            current::during(function, call.frame(), || errno.through(|| call.proceed(original, &words)));
        let result = returned as u32;
        if result != SUCCESS && result != driver_error {
            record(function, &words, result, call.frame());
        }
        returned
    }
}

/// In 64 bits each `dim3` of a launch is three parameters, and two words or else one address. In 32, a 64-bit
/// number is two words.
#[inline(always)]
fn word_count(function: &Function) -> usize {
    if usize::BITS == 32 {
        return function.parameters.iter().map(|parameter| words_of(parameter.ty)).sum();
    }
    let spared = if PASSES_COPIES { 4 } else { 2 };
    function.parameters.len() - if is_launch(function) { spared } else { 0 }
}

fn words_of(ty: Type) -> usize {
    if let Type::Scalar(scalar) = ty { scalar.size().div_ceil(size_of::<usize>()) } else { 1 }
}

#[inline(always)]
fn is_launch(function: &Function) -> bool {
    function.id == functions::cudaLaunchKernel.id
}

/// # Safety
/// `words` must be those of a call of `function` that has just returned.
#[cold]
unsafe fn record(
    function: &'static Function,
    words: &[usize; Intercepted::MOST_WORDS],
    result: u32,
    frame: Frame,
) {
    let mut words = words.map(|word| word as u64).to_vec();
    for (position, parameter) in function.parameters.iter().enumerate() {
        if words_of(parameter.ty) == 2 {
            let high = words.remove(position + 1);
            words[position] |= high << u32::BITS;
        }
    }
    if usize::BITS == 64 && is_launch(function) {
        for dim3 in [1, 4] {
            if PASSES_COPIES {
                // SAFETY: the caller's copy lasts until it has its result.
                let sizes = unsafe { *(words[dim3] as *const [u32; 3]) };
                words.splice(dim3..=dim3, sizes.map(u64::from));
            } else {
                words.insert(dim3 + 1, words[dim3] >> u32::BITS);
            }
        }
    }
    words.truncate(function.parameters.len());
    for (word, parameter) in words.iter_mut().zip(function.parameters) {
        if let Type::Scalar(scalar) = parameter.ty {
            *word = scalar.widen(*word);
        }
    }
    // SAFETY: the words are the program's. In place of the function that has run, this only gives its result.
    let finished = unsafe { Pending::new(|result, _| result as u64, result as usize, &words, frame) };
    current::during(function, frame, || trace::any_call(&Traced::new(function), &finished));
}

#[cfg(test)]
mod tests {
    use cugltrace_format::Scalar;

    use super::*;

    #[test]
    fn every_function_fits_a_handler() {
        for function in Function::of(Family::Runtime) {
            let is_float = |ty| matches!(ty, Type::Scalar(Scalar::Float | Scalar::Double));
            assert!(word_count(function) <= Intercepted::MOST_WORDS, "{}", function.name);
            assert!(!function.parameters.iter().any(|parameter| is_float(parameter.ty)), "{}", function.name);
        }
    }
}
