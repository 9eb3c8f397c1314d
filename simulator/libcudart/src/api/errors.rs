//! The last error, and the names and descriptions of results.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::hint::black_box;
use std::sync::{Mutex, PoisonError};

use cugltrace_format::names::cuda::ERROR_OUT_OF_MEMORY;
use cugltrace_format::runtime;
use cugltrace_sys::fork::PerProcess;

use crate::context;
use crate::status::{ERROR_DEINITIALIZED, LAST_ERROR, SUCCESS};

const UNKNOWN_CODE: &str = "unknown error code";

// The recorder can observe only a function that starts by building a frame, and `black_box` needs one.
#[unsafe(no_mangle)]
extern "system" fn cudaGetLastError() -> u32 {
    black_box(if context::is_exiting() { ERROR_DEINITIALIZED } else { LAST_ERROR.replace(SUCCESS) })
}

#[unsafe(no_mangle)]
extern "system" fn cudaPeekAtLastError() -> u32 {
    black_box(if context::is_exiting() { ERROR_DEINITIALIZED } else { LAST_ERROR.get() })
}

#[unsafe(no_mangle)]
extern "system" fn cudaGetErrorName(result: u32) -> *const c_char {
    lasting(runtime::result(result).unwrap_or(UNKNOWN_CODE.to_owned()))
}

#[unsafe(no_mangle)]
extern "system" fn cudaGetErrorString(result: u32) -> *const c_char {
    lasting(describe(result))
}

/// The words of a result's name.
fn describe(result: u32) -> String {
    let name = match (result, runtime::result(result)) {
        (SUCCESS, _) => return "no error".to_owned(),
        (ERROR_OUT_OF_MEMORY, _) => return "out of memory".to_owned(),
        (_, None) => return UNKNOWN_CODE.to_owned(),
        (_, Some(name)) => name,
    };
    let mut words = String::new();
    let mut follows_lowercase = false;
    for letter in name.trim_start_matches("cudaError").chars() {
        if letter.is_uppercase() && follows_lowercase {
            words.push(' ');
        }
        follows_lowercase = letter.is_lowercase();
        words.push(letter.to_ascii_lowercase());
    }
    words
}

/// Text that lasts as long as the process.
fn lasting(text: String) -> *const c_char {
    static KEPT: PerProcess<Mutex<BTreeMap<String, CString>>> = PerProcess::new(Mutex::default);
    let mut kept = KEPT.get().lock().unwrap_or_else(PoisonError::into_inner);
    kept.entry(text).or_insert_with_key(|text| CString::new(text.as_str()).unwrap_or_default()).as_ptr()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_described_in_the_words_of_its_name() {
        assert_eq!(
            [0, 12, 208, 5000].map(describe),
            ["no error", "invalid pitch value", "already mapped", UNKNOWN_CODE]
        );
    }
}
