//! Values in a stream of bytes, each behind its length: for pipes as they are, and compressed for files.

use bytemuck::Pod;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{Error, ErrorKind, Read, Result, Write};

fn write(stream: &mut impl Write, bytes: &[u8]) -> Result<()> {
    stream.write_all(&(bytes.len() as u64).to_le_bytes())?;
    stream.write_all(bytes)?;
    stream.flush()
}

/// `None` at the end of the stream.
fn read(stream: &mut impl Read) -> Result<Option<Vec<u8>>> {
    let mut take = |length: u64| {
        // A damaged length must not be allocated.
        let mut bytes = Vec::with_capacity(length.min(1 << 26) as usize);
        stream.by_ref().take(length).read_to_end(&mut bytes).map(|_| bytes)
    };
    let cut_short = || Error::new(ErrorKind::UnexpectedEof, "it is cut short");
    let head = take(8)?;
    if head.is_empty() {
        return Ok(None);
    }
    let length = u64::from_le_bytes(head.try_into().map_err(|_| cut_short())?);
    let bytes = take(length)?;
    if bytes.len() as u64 == length { Ok(Some(bytes)) } else { Err(cut_short()) }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(Error::other)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(Error::other)
}

pub fn send(stream: &mut impl Write, value: &impl Serialize) -> Result<()> {
    write(stream, &encode(value)?)
}

pub fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> Result<Option<T>> {
    read(stream)?.map(|bytes| decode(&bytes)).transpose()
}

/// Not encoded, and so only for another process of this program.
pub fn send_array<T: Pod>(stream: &mut impl Write, array: &[T]) -> Result<()> {
    write(stream, bytemuck::cast_slice(array))
}

pub fn receive_array<T: Pod>(stream: &mut impl Read) -> Result<Vec<T>> {
    let mut length = [0; 8];
    stream.read_exact(&mut length)?;
    let mut array = vec![T::zeroed(); u64::from_le_bytes(length) as usize / size_of::<T>()];
    stream.read_exact(bytemuck::cast_slice_mut(&mut array)).map(|()| array)
}

/// A whole frame, compressed and with a checksum.
pub fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(9)?;
    compressor.include_checksum(true)?;
    let mut frame = Vec::new();
    write(&mut frame, &compressor.compress(&encode(value)?)?).map(|()| frame)
}

pub fn unpack<T: DeserializeOwned>(stream: &mut impl Read) -> Result<Option<T>> {
    read(stream)?.map(|bytes| decode(&zstd::decode_all(bytes.as_slice())?)).transpose()
}
