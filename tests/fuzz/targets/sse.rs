//! A stream gives the same events however it is cut into pieces, and with any line ending.
#![no_main]

#[path = "../../../host/models/src/remote/sse.rs"]
mod sse;

use libfuzzer_sys::fuzz_target;

fn events<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<(Vec<u8>, bool)> {
    let (mut decoder, mut events) = (sse::SseDecoder::default(), Vec::new());
    for mut piece in pieces {
        while let Some(event) = decoder.next(&mut piece) {
            events.push((event.data, event.is_error));
        }
        assert!(piece.is_empty());
    }
    events
}

fuzz_target!(|input: &[u8]| {
    let Some((&size, stream)) = input.split_first() else { return };
    let whole = events([stream]);
    assert_eq!(events(stream.chunks(usize::from(size) + 1)), whole);
    assert_eq!(events(stream.chunks(1).flat_map(|piece| [piece, &[]])), whole);
    assert!(whole.iter().map(|(data, _)| data.len()).sum::<usize>() <= stream.len());
    if !stream.contains(&b'\r') {
        let lines: Vec<_> = stream.split(|byte| *byte == b'\n').collect();
        for ending in [&b"\r\n"[..], b"\r"] {
            assert_eq!(events([&lines.join(ending)[..]]), whole);
        }
    }
});
