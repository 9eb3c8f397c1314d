//! The encoder and the decoder that are written by hand agree with bincode.

use cugltrace_format::record::{BlobPiece, Contents, OnThread, Owner, encode_enter, encode_return};
use cugltrace_format::short::{self, enter, leave, mapping, piece_head};
use cugltrace_format::wire::{self, Cursor, Malformed};
use cugltrace_format::{Record, Value};

use crate::support::encode;

const EVERY_WIDTH: [u64; 8] = [0, 250, 251, 0xFFFF, 0x1_0000, 0xFFFF_FFFF, 1 << 32, u64::MAX];

#[test]
fn packed_contents_are_what_bincode_writes() {
    let mut packed = [0; 256];
    for blob in EVERY_WIDTH {
        let (buffer, offset) = (blob as u32, blob / 2);
        let length = mapping(&mut packed, 7, buffer, offset, blob, 300);
        let detail = Contents { of: Owner::Mapping { buffer, offset }, blob, size: 300 };
        assert_eq!(packed[..length], encode([Record::Contents(OnThread { thread: 7, detail })]));

        for size in (220..260).chain(0xFFE0..=0x1_0000) {
            let (length, bytes) = (piece_head(&mut packed, blob, offset, size), vec![9; size as usize]);
            let whole = [&packed[..length], &bytes].concat();
            assert!(whole == encode([Record::Blob(BlobPiece { blob, offset, bytes })]), "{size} bytes");
        }
    }
}

#[test]
fn packed_calls_are_what_bincode_writes() {
    for word in EVERY_WIDTH {
        let (mut packed, mut general) = ([0; 256], Vec::new());
        let (words, small) = ([word; short::MAX_PARAMETERS], word as u32);
        let length = enter(&mut packed, word as u16, small, word, &words);
        encode_enter(word as u16, small, word, &words.map(Value::Number), &mut general);
        assert_eq!(packed[..length], general);

        for returned in [None, Some(word)] {
            general.clear();
            let length = leave(&mut packed, small, word, small, returned);
            encode_return(
                small,
                word,
                small,
                &returned.map_or(Value::Absent, Value::Number),
                &[],
                &mut general,
            );
            assert_eq!(packed[..length], general);
        }
    }
}

#[test]
fn the_cursor_reads_what_bincode_writes() {
    let others = [Value::Absent, Value::Null, "caf\u{e9}".repeat(99).into(), EVERY_WIDTH.to_vec().into()];
    for value in EVERY_WIDTH.map(Value::Number).into_iter().chain(others) {
        let mut bytes = Vec::new();
        wire::frame(7, &value, &mut bytes);
        let (kind, body) = Cursor(&bytes).record().unwrap();
        let mut cursor = Cursor(body);
        assert_eq!((kind, cursor.value(), cursor.finish()), (7, Ok(value), Ok(())));
    }
}

#[test]
fn the_cursor_refuses_the_numbers_that_bincode_refuses() {
    for marker in 0..=u8::MAX {
        for length in 0..=16 {
            let bytes = [vec![marker], vec![1; length]].concat();
            let mut cursor = Cursor(&bytes);
            let number: Result<u64, Malformed> = cursor.number();
            assert_eq!(cursor.finish().and(number), wire::parse(&bytes), "{bytes:?}");
        }
    }
}
