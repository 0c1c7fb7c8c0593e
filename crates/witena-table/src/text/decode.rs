//! Bytes to UTF-8.

use std::io::Read;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

/// Bytes shown to the detector, which is slow.
const DETECTION_SAMPLE: usize = 16 << 10;

/// A stream's text, a block at a time.
pub(super) struct Decoded {
    input: Box<dyn Read + Send>,
    /// `None` while all has been ASCII, which says nothing of the encoding.
    decoder: Option<Decoder>,
    block: Vec<u8>,
    /// Bytes taken from `input`.
    pub taken: u64,
    pub ended: bool,
}

impl Decoded {
    pub fn new(input: Box<dyn Read + Send>, encoding: Option<&str>) -> Result<Self, String> {
        let named = |label: &str| {
            Encoding::for_label_no_replacement(label.as_bytes())
                .ok_or(format!("`{label}` is no known encoding"))
        };
        let decoder = encoding.map(named).transpose()?.map(Encoding::new_decoder);
        Ok(Self { input, decoder, block: Vec::new(), taken: 0, ended: false })
    }

    /// The encoding's name, unless it is UTF-8.
    pub fn unusual_encoding(&self) -> Option<&'static str> {
        self.decoder.as_ref().map(Decoder::encoding).filter(|&encoding| encoding != UTF_8).map(Encoding::name)
    }

    /// Adds the text of the next `length` bytes to `text`.
    pub fn read(&mut self, length: usize, text: &mut Vec<u8>) -> Result<(), String> {
        // Bytes go straight into the text, and are taken out again only if they need decoding.
        let start = text.len();
        text.reserve(length);
        let read =
            self.input.by_ref().take(length as u64).read_to_end(text).map_err(|cause| cause.to_string())?;
        (self.taken, self.ended) = (self.taken + read as u64, read < length);
        let ascii = if self.decoder.is_none() { Encoding::ascii_valid_up_to(&text[start..]) } else { 0 };
        if self.decoder.is_none() && ascii == read {
            return Ok(());
        }
        self.block.clear();
        self.block.extend(text.drain(start..));
        let decoder = self.decoder.get_or_insert_with(|| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&self.block[..read.min(ascii + DETECTION_SAMPLE)], false);
            // A Western country's domain settles close calls for Windows-1252. A byte-order mark overrules the guess.
            detector.guess(Some(b"fr"), Utf8Detection::Allow).new_decoder()
        });
        text.resize(start + decoder.max_utf8_buffer_length_without_replacement(read).unwrap_or(0), 0);
        let (result, _, written) =
            decoder.decode_to_utf8_without_replacement(&self.block, &mut text[start..], self.ended);
        text.truncate(start + written);
        if result == DecoderResult::InputEmpty {
            return Ok(());
        }
        let before = String::from_utf8_lossy(&text[text.len().saturating_sub(40)..]).into_owned();
        Err(format!(
            "the text after `{}` is not {}; choose --encoding",
            crate::excerpt(&before),
            decoder.encoding().name()
        ))
    }
}
