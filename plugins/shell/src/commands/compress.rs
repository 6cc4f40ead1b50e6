//! `gzip`, `bzip2`, `xz` and `zstd` under all their names. The last two only unpack.

use std::io::{self, BufRead, Cursor, Read, Write};

use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::call::{About, Call, Done, is_stream};
use crate::fs;
use crate::input::{Input, Source};
use crate::options::{Known, Options};

pub const OPTIONS: Known = "d|decompress|uncompress c|stdout|to-stdout k|keep f|force t|test \
    q|quiet n|no-name level|# fast best";

type Reader = Box<dyn Read + Send>;

/// The frames of a zstd stream, one after the other.
struct ZstdFrames(Option<StreamingDecoder<Cursor<Vec<u8>>, FrameDecoder>>);

impl ZstdFrames {
    fn new(mut rest: Cursor<Vec<u8>>) -> io::Result<Self> {
        let has_more = !rest.fill_buf()?.is_empty();
        Ok(Self(
            has_more.then(|| StreamingDecoder::new(rest)).transpose().map_err(io::Error::other)?,
        ))
    }
}

impl Read for ZstdFrames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(frame) = &mut self.0 {
            let length = frame.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            if let Some(frame) = self.0.take() {
                *self = Self::new(frame.into_inner())?;
            }
        }
        Ok(0)
    }
}

/// A reader of what the bytes hold, and whether they were compressed at all.
pub fn unpack(bytes: Vec<u8>) -> io::Result<(Reader, bool)> {
    let reader: Reader = match bytes.as_slice() {
        [0x1F, 0x8B, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(Cursor::new(bytes))),
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(Cursor::new(bytes))),
        [0xFD, b'7', b'z', b'X', b'Z', ..] => {
            Box::new(lzma_rust2::XzReader::new(Cursor::new(bytes), true))
        }
        [0x28, 0xB5, 0x2F, 0xFD, ..] => Box::new(ZstdFrames::new(Cursor::new(bytes))?),
        _ => return Ok((Box::new(Cursor::new(bytes)), false)),
    };
    Ok((reader, true))
}

pub fn decompressed(bytes: Vec<u8>) -> io::Result<Input> {
    Ok(Input::new(Source::Reader(unpack(bytes)?.0)))
}

/// Compresses as for a file with this extension.
pub fn pack(bytes: &[u8], extension: &str, level: u32) -> io::Result<Vec<u8>> {
    match extension {
        "gz" => {
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(level));
            encoder.write_all(bytes).and_then(|()| encoder.finish())
        }
        "bz2" => {
            let mut encoder =
                bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::new(level));
            encoder.write_all(bytes).and_then(|()| encoder.finish())
        }
        _ => {
            Err(io::Error::other(format!(".{extension} can only be unpacked here: pack with gzip")))
        }
    }
}

pub async fn compress(call: &mut Call<'_>, options: Options) -> Done {
    let command = call.context.name;
    let families = [("bz", "bz2"), ("bunzip", "bz2"), ("xz", "xz"), ("zstd", "zst")];
    let extension =
        families.iter().find(|(part, _)| command.contains(part)).map_or("gz", |family| family.1);
    let prints = options.has("c") || command.ends_with("cat");
    let unpacks =
        options.has("d") || options.has("t") || command.ends_with("cat") || command.contains("un");
    let level = match options.choice(&["level", "fast", "best"]) {
        "fast" => 1,
        "best" => 9,
        _ => options.number("level")?.unwrap_or(6).clamp(1, 9),
    };
    for name in options.inputs() {
        let opened = call.read(name).await.and_then(|bytes| match unpacks {
            false => Ok(Input::from_bytes(pack(&bytes, extension, level).about(name)?)),
            true => match unpack(bytes).about(name)? {
                (_, false) if !(prints && options.has("f")) => {
                    Err(format!("{name}: not in a compressed format"))
                }
                (reader, _) => Ok(Input::new(Source::Reader(reader))),
            },
        });
        let Some(mut input) = call.check(opened).await? else { continue };
        if prints || options.has("t") || is_stream(name) {
            while let Some(chunk) = call.check(input.chunk().await.about(name)).await?.flatten() {
                call.send(if options.has("t") { &[] } else { &chunk }).await?;
            }
            continue;
        }
        let target = match name.rsplit_once('.') {
            _ if !unpacks => Ok(format!("{name}.{extension}")),
            Some((stem, "tgz" | "tbz2" | "txz")) => Ok(format!("{stem}.tar")),
            Some((stem, found)) if found == extension => Ok(stem.to_owned()),
            _ => {
                Err(format!("{name} does not end in .{extension}: use -c and redirect the output"))
            }
        };
        let bytes = input.all().await.about(name);
        let replaced = target.and_then(|target| {
            if !options.has("f") && fs::stat(&call.path(&target), false).is_ok() {
                return Err(format!("{target} already exists: -f replaces it"));
            }
            fs::write_like(&call.path(&target), &bytes?, &call.path(name)).about(&target)?;
            let keeps = options.has("k") || extension == "zst";
            if keeps { Ok(()) } else { fs::remove_file(&call.path(name)).about(name) }
        });
        call.check(replaced).await?;
    }
    Ok(())
}
