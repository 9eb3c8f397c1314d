//! The kernels and variables of a cubin, which is an ELF file, and of a fat binary, which holds several images.

use std::borrow::Cow;
use std::ops::Range;

use cugltrace_capture::Memory;
use cugltrace_format::Scalar;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym};

use super::ptx;
use super::symbols::Symbols;

const ELF: &[u8] = &elf::ELFMAG;
const FAT_BINARY: &[u8] = &0xBA55_ED50u32.to_le_bytes();
/// The magic number, a version, and the sizes of this header and of what follows it.
const FAT_HEADER_SIZE: u64 = 16;
/// What the compiler puts in a program to point at its fat binary.
const WRAPPER: &[u8] = &0x4662_43B1u32.to_le_bytes();
/// Where a wrapper has that pointer.
const WRAPPED: u64 = 8;
/// How an image that is compressed in this way starts. Any other is compressed with LZ4.
const ZSTANDARD: &[u8] = &0xFD2F_B528u32.to_le_bytes();
const LARGEST_IMAGE: u64 = 1 << 30;
/// The bit of a symbol's `st_other` that marks a kernel.
const ENTRY: u8 = 0x10;

/// The little-endian number of `size` bytes at `offset`.
fn number(bytes: &[u8], offset: u64, size: usize) -> Option<u64> {
    let bytes = bytes.get(usize::try_from(offset).ok()?..)?.get(..size)?;
    Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn part(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}

/// The binary image at an address, if its first bytes, `start`, show it to be one.
pub fn image_at<'call>(memory: Memory<'call>, address: u64, start: &[u8]) -> Option<&'call [u8]> {
    let size = match start.get(..4)? {
        WRAPPER => {
            let wrapped = memory.number(address + WRAPPED, Scalar::Opaque)?;
            return image_at(memory, wrapped, memory.bytes(wrapped, 4)?);
        }
        FAT_BINARY => {
            let header = memory.bytes(address, FAT_HEADER_SIZE)?;
            number(header, 6, 2)?.checked_add(number(header, 8, 8)?)?
        }
        ELF => {
            // The tables of sections and of segments come last.
            let header = memory.bytes(address, size_of::<FileHeader64<LE>>() as u64)?;
            let (header, _) = object::from_bytes::<FileHeader64<LE>>(header).ok()?;
            let sections = u64::from(header.e_shentsize(LE)) * u64::from(header.e_shnum(LE));
            let segments = u64::from(header.e_phentsize(LE)) * u64::from(header.e_phnum(LE));
            header.e_shoff(LE).checked_add(sections)?.max(header.e_phoff(LE).checked_add(segments)?)
        }
        _ => return None,
    };
    memory.bytes(address, size)
}

/// None if the image is not binary.
pub fn symbols(image: &[u8]) -> Option<Symbols> {
    let symbols = match image.get(..4)? {
        ELF => of_cubin(image),
        FAT_BINARY => of_fat_binary(image),
        _ => return None,
    };
    Some(symbols.unwrap_or(Symbols { is_partial: true, ..Symbols::default() }))
}

/// The images are the same code for different GPUs, so the first that can be read will do.
fn of_fat_binary(image: &[u8]) -> Option<Symbols> {
    let mut rest = image.get(number(image, 6, 2)? as usize..)?;
    loop {
        let (header, size) = (number(rest, 4, 4)?.max(1), number(rest, 8, 8)?);
        if let Some(inner) = unpack(part(rest, 0, header)?, part(rest, header, size)?)
            && let Some(symbols) =
                if inner.starts_with(ELF) { of_cubin(&inner) } else { ptx::symbols(&inner) }
        {
            return Some(symbols);
        }
        rest = &rest[(header + size) as usize..];
    }
}

/// One image of a fat binary. Its header has its size when compressed, or 0, and its full size.
fn unpack<'a>(header: &[u8], stored: &'a [u8]) -> Option<Cow<'a, [u8]>> {
    let compressed = part(stored, 0, number(header, 16, 4)?)?;
    if compressed.is_empty() {
        return Some(stored.into());
    }
    let size = number(header, 56, 8).filter(|&size| size <= LARGEST_IMAGE)?;
    let mut image = vec![0; size as usize];
    let written = if compressed.starts_with(ZSTANDARD) {
        ruzstd::decoding::FrameDecoder::new().decode_all(compressed, &mut image).ok()?
    } else {
        lz4_flex::decompress_into(compressed, &mut image).ok()?
    };
    image.truncate(written);
    Some(image.into())
}

fn of_cubin(image: &[u8]) -> Option<Symbols> {
    let sections = FileHeader64::<LE>::parse(image).ok()?.sections(LE, image).ok()?;
    let table = sections.symbols(LE, image, elf::SHT_SYMTAB).ok().filter(|table| !table.is_empty())?;
    let mut symbols = Symbols::default();
    for symbol in table.iter() {
        let name = str::from_utf8(table.symbol_name(LE, symbol).ok()?).ok()?;
        let ty = symbol.st_type();
        if ty == elf::STT_FUNC && symbol.st_other().0 & ENTRY != 0 {
            let (_, attributes) = sections.section_by_name(LE, format!(".nv.info.{name}").as_bytes())?;
            symbols.kernels.push((name.to_owned(), parameters(attributes.data(LE, image).ok()?)?));
        } else if ty == elf::STT_OBJECT || ty.0 >= elf::STT_LOOS {
            // Older cubins give their variables one of the types that ELF leaves to the system.
            symbols.variables.push((name.to_owned(), symbol.st_size(LE)));
        }
    }
    Some(symbols)
}

/// A kernel's attributes each have a format, a kind and two bytes that are a value or a length.
fn parameters(mut attributes: &[u8]) -> Option<Vec<Range<u64>>> {
    const HAS_LENGTH: u8 = 4;
    const PARAMETER: u8 = 0x17;
    /// The form that kernels with more than 4 KiB of parameters use.
    const LARGE_PARAMETER: u8 = 0x45;
    let mut parameters = Vec::new();
    while let [format, kind, ..] = *attributes {
        let length = if format == HAS_LENGTH { number(attributes, 2, 2)? } else { 0 };
        let value = part(attributes, 4, length)?;
        if let PARAMETER | LARGE_PARAMETER = kind {
            let size = if kind == PARAMETER { number(value, 8, 4)? >> 18 } else { number(value, 8, 2)? };
            parameters.push(number(value, 6, 2)?..number(value, 6, 2)? + size);
        }
        attributes = &attributes[4 + value.len()..];
    }
    parameters.sort_by_key(|parameter| parameter.start);
    Some(parameters)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fat_binary(images: &[(&[u8], u32)]) -> Vec<u8> {
        let entry = |&(image, compressed_size): &(&[u8], u32)| {
            let sizes = [
                &24u32.to_le_bytes()[..],
                &(image.len() as u64).to_le_bytes(),
                &compressed_size.to_le_bytes(),
            ];
            [&[1, 0, 1, 1][..], &sizes.concat(), &[0; 4], image].concat()
        };
        let entries: Vec<u8> = images.iter().flat_map(entry).collect();
        [FAT_BINARY, &[1, 0, 16, 0], &(entries.len() as u64).to_le_bytes(), &entries].concat()
    }

    #[test]
    fn a_fat_binary_is_read_through_the_first_image_that_can_be() {
        let ptx = b".version 8.0 .entry k(.param .u32 a, .param .u64 b) { ret; }";
        let found = symbols(&fat_binary(&[(b"compressed", 10), (ptx, 0)])).unwrap();
        assert_eq!((found.kernels, found.is_partial), (vec![("k".into(), vec![0..4, 8..16])], false));
        assert!(symbols(&fat_binary(&[(b"compressed", 10)])).unwrap().is_partial);
    }

    #[test]
    fn parameters_come_from_among_the_other_attributes() {
        let attributes = [
            &[4, 0x17, 12, 0, 0, 0, 0, 0, 1, 0, 8, 0, 0, 0xF0, 0x21, 0][..],
            &[3, 0x19, 16, 0],
            &[4, 0x17, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xF0, 0x11, 0],
        ];
        assert_eq!(parameters(&attributes.concat()), Some(vec![0..4, 8..16]));
        assert_eq!(parameters(&attributes.concat()[..30]), None);
    }
}
