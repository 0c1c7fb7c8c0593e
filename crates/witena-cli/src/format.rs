//! Numbers and tables for people to read.

use comfy_table::{Table, presets};
pub use witena_report::format::{count, number, short};

pub fn grid(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((2, 0)));
    table.trim_fmt()
}
