//! C++ names, cut down to what tells one function from another at a glance.
//!
//! `cpp_demangle` is not used. A name is wanted for every launch that is shown, and over the kernels in `traces/` it
//! takes 4.7 us against 0.1 to 0.2 us here. Its output would still have to be cut down by hand.

use std::borrow::Cow;

/// A kernel's name as its source has it, without parameters or template arguments:
/// `_ZN2at4fillIfEEvPf` is `at::fill<...>`. Any other name is kept.
pub fn kernel(symbol: &str) -> Cow<'_, str> {
    let Some(mangled) = symbol.strip_prefix("_Z") else { return symbol.into() };
    let nested = mangled.strip_prefix('N');
    let (mut rest, mut parts) = (nested.unwrap_or(mangled), Vec::new());
    while let Some((part, after)) = counted_name(rest.strip_prefix('L').unwrap_or(rest)) {
        // The compiler's names for a file's own namespace.
        if !part.starts_with("_GLOBAL__N") && !part.starts_with("_INTERNAL_") {
            parts.push(part);
        }
        rest = after;
        if nested.is_none() {
            break;
        }
    }
    match rest.starts_with('I') {
        _ if parts.is_empty() => symbol.into(),
        true => format!("{}<...>", parts.join("::")).into(),
        false => parts.join("::").into(),
    }
}

/// Splits off a name that follows its length.
fn counted_name(text: &str) -> Option<(&str, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(digits.parse().ok()?)
}

/// A demangled function's name, without its list of parameters.
pub fn without_parameters(function: &str) -> &str {
    let Some(inner) = function.trim_end_matches(" const").strip_suffix(')') else { return function };
    let mut depth = 1;
    let opening = inner.rfind(|c| {
        depth += i64::from(c == ')') - i64::from(c == '(');
        depth == 0
    });
    opening.filter(|&at| at > 0).map_or(function, |at| &function[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_get_the_names_in_their_source() {
        for (symbol, name) in [
            ("_Z11cudaProcessPji", "cudaProcess"),
            ("_ZL4fill6float4", "fill"),
            ("_ZN2at6native4fillIfEEvPf", "at::native::fill<...>"),
            ("_ZN12_GLOBAL__N_14stepEPf", "step"),
            ("fill", "fill"),
            ("_Z99cut", "_Z99cut"),
        ] {
            assert_eq!(kernel(symbol), name);
        }
    }

    #[test]
    fn only_the_last_list_is_dropped() {
        let names = ["f(int (*)(int))", "A::operator()(int) const", "(anonymous)", "main"];
        assert_eq!(names.map(without_parameters), ["f", "A::operator()", "(anonymous)", "main"]);
    }
}
