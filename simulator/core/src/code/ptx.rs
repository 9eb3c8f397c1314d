//! The kernels and variables that PTX text declares.

use super::symbols::Symbols;

/// None if the image is not PTX.
pub fn symbols(image: &[u8]) -> Option<Symbols> {
    let text = without_comments(&String::from_utf8_lossy(image));
    text.find(".version")?;
    let mut symbols = Symbols::default();
    for statement in outer_statements(&text) {
        if let Some((_, entry)) = statement.split_once(".entry").filter(|_| !statement.contains(".extern")) {
            let (name, parameters) = entry.split_once('(').unwrap_or((entry, ""));
            let mut end = 0u64;
            let place = |declared: Declaration| {
                let start = end.next_multiple_of(declared.alignment);
                end = start.saturating_add(declared.size).min(u32::MAX.into());
                start..end
            };
            let parameters =
                parameters.split(')').next()?.split(',').filter_map(Declaration::parse).map(place);
            symbols.kernels.push((name.split_whitespace().next()?.to_owned(), parameters.collect()));
        } else if let Some(start) = statement.find(".global").or_else(|| statement.find(".const")) {
            let declared = Declaration::parse(statement[start..].split('=').next()?);
            symbols.variables.extend(declared.map(|variable| (variable.name.to_owned(), variable.size)));
        }
    }
    Some(symbols)
}

/// Strings go too: a file name in one could hold anything.
fn without_comments(mut text: &str) -> String {
    const SKIPPED: [(&str, &str); 3] = [("//", "\n"), ("/*", "*/"), ("\"", "\"")];
    let mut kept = String::new();
    while let Some(start) = text.find(['/', '"']) {
        kept.extend([&text[..start], " "]);
        let rest = SKIPPED.iter().find_map(|(open, close)| Some((text[start..].strip_prefix(open)?, close)));
        text = rest.map_or(&text[start + 1..], |(rest, close)| {
            rest.split_once(close).map_or("", |(_, after)| after)
        });
    }
    kept + text
}

/// The text outside braces, cut at each semicolon and brace.
fn outer_statements(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    text.split_inclusive([';', '{', '}']).filter_map(move |piece| {
        let is_outer = depth == 0;
        depth = (depth + usize::from(piece.ends_with('{'))).saturating_sub(piece.ends_with('}').into());
        is_outer.then(|| piece.trim_end_matches([';', '{', '}']))
    })
}

struct Declaration<'a> {
    name: &'a str,
    size: u64,
    alignment: u64,
}

impl<'a> Declaration<'a> {
    /// Reads the likes of `.param .align 8 .b8 name[24]`.
    fn parse(text: &'a str) -> Option<Self> {
        let (head, counts) = text.split_once('[').unwrap_or((text, ""));
        let name = head.split_whitespace().last().filter(|name| !name.starts_with('.'))?;
        // An alignment after `.ptr` is that of the memory pointed to.
        let own = head.trim_end().strip_suffix(name)?.split(".ptr").next()?;
        let (mut element, mut lanes, mut alignment) = (None, 1, None);
        for word in own.split('.').map(str::trim) {
            let number = |prefix: &[char]| word.strip_prefix(prefix)?.parse::<u8>().ok().map(u64::from);
            element = number(&['b', 'u', 's', 'f']).map(|bits| bits / 8).or(element);
            lanes = number(&['v']).unwrap_or(lanes);
            alignment = word
                .strip_prefix("align")
                .and_then(|count| count.trim().parse::<u16>().ok())
                .map(u64::from)
                .or(alignment);
        }
        // Texture, sampler and surface references have no width of their own.
        let element = element.unwrap_or(8) * lanes;
        let counts = counts.split(['[', ']']).filter_map(|count| count.trim().parse().ok());
        Some(Self {
            name,
            size: counts.fold(element, u64::saturating_mul),
            alignment: alignment.unwrap_or(element).max(1),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_placed_by_their_alignment() {
        let ptx = br#".version 8.0 // .entry not_this(
            .file 1 "/a/{.entry b.cu"
            .visible .global .align 4 .b8 table[4][16] = {1, 2};
            .const .v2 .f32 scale;
            .func (.param .b32 r) helper(.param .b32 x) { ret; }
            .visible .entry first(.param .u8 a, /* , */ .param .u64 .ptr .global .align 1 b,
                .param .u32 c, .param .align 16 .b8 d[24], .param .u64.ptr.global.align 16 e)
            .maxntid 64, 1, 1 { { ld.global.u32 %r, [b]; } }
            .entry second { ret; }"#;
        let Symbols { kernels, variables, .. } = symbols(ptx).unwrap();
        assert_eq!(
            kernels,
            [("first".into(), vec![0..1, 8..16, 16..20, 32..56, 56..64]), ("second".into(), vec![])]
        );
        assert_eq!(variables, [("table".into(), 64), ("scale".into(), 8)]);
    }

    #[test]
    fn other_text_is_not_ptx() {
        assert_eq!(symbols(b"__global__ void kernel() {}"), None);
    }
}
