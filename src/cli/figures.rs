//! Numbers and tables, for people to read.

use comfy_table::{CellAlignment, presets};

/// To this many significant digits.
pub fn figure(value: f64, digits: i32) -> String {
    let scientific = format!("{value:.*e}", digits as usize - 1);
    let is_plain = value == 0.0 || (1e-4..1e7).contains(&value.abs());
    scientific
        .parse::<f64>()
        .ok()
        .filter(|_| is_plain)
        .map_or(scientific.replace(&format!(".{}e", "0".repeat(digits as usize - 1)), "e"), |plain| plain.to_string())
}

/// A table whose first columns hold `numbers`.
pub fn right_aligned(header: &[&str], rows: impl Iterator<Item = Vec<String>>, numbers: usize) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().take(numbers).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
