//! The encoder and the decoder that are written by hand agree with bincode.

use cugltrace_format::record::{
    BlobPiece, Contents, Enter, OnThread, Owner, Return, encode_enter, encode_return,
};
use cugltrace_format::short::{self, enter, leave, mapping, piece_head};
use cugltrace_format::wire::{self, Cursor, Malformed};
use cugltrace_format::{Record, Scalar, Value};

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
    for time in EVERY_WIDTH {
        let (mut packed, words) = ([0; 256], [time; short::MAX_PARAMETERS]);
        let (id, thread, args) = (time as u16, time as u32, words.map(Value::Number).to_vec());
        let length = enter(&mut packed, id, thread, time, &words);
        assert_eq!(packed[..length], encode([Record::Enter(Enter { id, thread, time, args })]));

        for returned in [None, Some(time)] {
            let length = leave(&mut packed, thread, time, thread, returned);
            let returned = returned.map_or(Value::Absent, Value::Number);
            let record = Return { thread, time, result: thread, returned, outputs: Vec::new() };
            assert_eq!(packed[..length], encode([Record::Return(record)]));
        }
    }
}

fn every_value() -> Vec<Value> {
    let others = [Value::Absent, Value::Null, "caf\u{e9}".repeat(99).into(), EVERY_WIDTH.to_vec().into()];
    EVERY_WIDTH.map(Value::Number).into_iter().chain(others).collect()
}

#[test]
fn calls_with_any_values_are_what_bincode_writes() {
    for (time, returned) in EVERY_WIDTH.into_iter().cycle().zip(every_value()) {
        let (id, thread, result, args) = (time as u16, time as u32, !time as u32, every_value());
        let (mut bytes, outputs) = (Vec::new(), Vec::from_iter((0..=u8::MAX).rev().zip(every_value())));
        encode_enter(id, thread, time, &args, &mut bytes);
        encode_return(thread, time, result, &returned, &outputs, &mut bytes);
        let enter = Record::Enter(Enter { id, thread, time, args });
        assert_eq!(
            bytes,
            encode([enter, Record::Return(Return { thread, time, result, returned, outputs })])
        );
    }
}

#[test]
fn the_cursor_reads_what_bincode_writes() {
    for value in every_value() {
        let mut bytes = Vec::new();
        wire::frame(7, &value, &mut bytes);
        let (kind, body) = Cursor(&bytes).record().unwrap();
        assert_eq!(Cursor(body).number_value(), value.number());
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

#[test]
fn a_scalar_is_widened_as_its_c_type_is() {
    let bytes = 0x8182_8384_8586_8788_u64.to_le_bytes();
    for (scalar, word) in [
        (Scalar::Byte, 0x88),
        (Scalar::Short, 0x8788),
        (Scalar::Uint, 0x8586_8788),
        (Scalar::Float, 0x8586_8788),
        (Scalar::Int, 0xFFFF_FFFF_8586_8788),
        (Scalar::Uint64, 0x8182_8384_8586_8788),
    ] {
        assert_eq!([scalar.read(&bytes), scalar.read(&bytes[..scalar.size()])], [word; 2], "{scalar:?}");
        assert!(scalar.holds(word));
        assert_eq!(scalar.holds(word ^ 1 << 40), scalar == Scalar::Uint64, "{scalar:?}");
    }
}
