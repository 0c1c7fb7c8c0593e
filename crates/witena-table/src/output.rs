//! Files that appear whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use flate2::Compression;
use flate2::write::GzEncoder;

/// A file being written. Until [`commit`](Self::commit), and if it is dropped instead, whatever was at
/// its path stays as it was.
#[derive(Debug)]
pub struct OutputFile(Sink);

#[derive(Debug)]
enum Sink {
    Plain(AtomicWriteFile),
    Gzip(Box<GzEncoder<AtomicWriteFile>>),
    /// A device or a pipe, such as `/dev/null`, which must be written to and not replaced.
    Special(File),
}

impl OutputFile {
    /// Starts a file at `path`, or at the file that it links to.
    pub fn create(path: &Path) -> io::Result<Self> {
        if path.metadata().is_ok_and(|about| !about.is_file()) {
            return File::options().write(true).open(path).map(|file| Self(Sink::Special(file)));
        }
        AtomicWriteFile::open(path.canonicalize().as_deref().unwrap_or(path))
            .map(|file| Self(Sink::Plain(file)))
    }

    /// The same, but gzipped if the name ends in `.gz`.
    pub fn create_table(path: &Path) -> io::Result<Self> {
        Ok(match Self::create(path)? {
            Self(Sink::Plain(file))
                if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz")) =>
            {
                Self(Sink::Gzip(Box::new(GzEncoder::new(file, Compression::fast()))))
            }
            other => other,
        })
    }

    /// Writes a file that holds just `bytes`.
    pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = Self::create(path)?;
        file.write_all(bytes).and_then(|()| file.commit())
    }

    /// Puts the finished file in place.
    pub fn commit(self) -> io::Result<()> {
        match self.0 {
            Sink::Plain(file) => file.commit(),
            Sink::Gzip(encoder) => encoder.finish()?.commit(),
            Sink::Special(_) => Ok(()),
        }
    }

    fn sink(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Sink::Plain(file) => file,
            Sink::Gzip(encoder) => encoder,
            Sink::Special(file) => file,
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink().flush()
    }
}
