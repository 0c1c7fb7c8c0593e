//! A sheet of an xlsx workbook, as CSV text with a line for each of its rows.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use crate::cell::number;
use crate::error::excerpt;
use crate::{limits, same_name};

/// The last row and column that a workbook can have.
const LAST_CELL: (u32, u32) = (1 << 20, 1 << 14);

pub(crate) struct Sheet {
    pub name: String,
    /// The other visible sheets.
    pub others: Vec<String>,
    pub csv: Vec<u8>,
}

/// Reads the sheet called `wanted`, or else the first that is visible.
pub(crate) fn read(file: &[u8], wanted: Option<&str>) -> Result<Sheet, String> {
    let unreadable = |cause: XlsxError| format!("cannot read it as an xlsx workbook: {cause}");
    let archive = zip::ZipArchive::new(Cursor::new(file)).map_err(|cause| unreadable(cause.into()))?;
    let expands_to = |bytes: u64| limits::ZIPPED.check(file.len() as u64, bytes);
    expands_to(archive.decompressed_size().map_or(0, |size| size.try_into().unwrap_or(u64::MAX)))?;

    let mut workbook = Xlsx::new(Cursor::new(file)).map_err(unreadable)?;
    let usable = |sheet: &&calamine::Sheet| {
        sheet.typ == SheetType::WorkSheet && (wanted.is_some() || sheet.visible == SheetVisible::Visible)
    };
    let mut others: Vec<_> =
        workbook.sheets_metadata().iter().filter(usable).map(|sheet| sheet.name.clone()).collect();
    let Some(place) = others.iter().position(|name| wanted.is_none_or(|wanted| same_name(name, wanted)))
    else {
        let names: Vec<_> = others.iter().map(|name| format!("`{}`", excerpt(name))).collect();
        return Err(format!(
            "there is no sheet `{}`; the sheets are {}",
            wanted.unwrap_or_default(),
            names.join(", ")
        ));
    };
    let name = others.remove(place);

    let (mut cells, mut csv, mut at) =
        (workbook.worksheet_cells_reader(&name).map_err(unreadable)?, Vec::new(), (0, 0));
    while let Some(cell) = cells.next_cell().map_err(unreadable)? {
        let (text, (row, column)) = (text_of(cell.get_value()), cell.get_position());
        if text.is_empty() {
            continue;
        }
        if (row, column) < at || row >= LAST_CELL.0 || column >= LAST_CELL.1 {
            return Err("the workbook is damaged: its cells are out of order".into());
        }
        csv.extend(std::iter::repeat_n(b'\n', (row - at.0) as usize));
        csv.extend(std::iter::repeat_n(b',', (column - if row == at.0 { at.1 } else { 0 }) as usize));
        match text.contains(['"', ',', '\n', '\r']) {
            true => csv.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes()),
            false => csv.extend(text.bytes()),
        }
        at = (row, column);
        expands_to(csv.len() as u64)?;
    }
    Ok(Sheet { name, others, csv })
}

fn text_of(cell: &DataRef) -> String {
    match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => number::text(*value),
        DataRef::Bool(value) => value.to_string(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            clock((time.as_f64() * 86_400_000.0).round() as i64)
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            match ((i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second)) * 1000
                + i64::from(milli)
            {
                0 => date,
                millis => format!("{date} {}", clock(millis)),
            }
        }
    }
}

fn clock(millis: i64) -> String {
    let whole = format!("{:02}:{:02}:{:02}", millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60);
    if millis % 1000 == 0 { whole } else { format!("{whole}.{:03}", millis % 1000) }
}
