//! Each fault gets its message and exit status, and leaves an existing output alone.

use crate::support::Desk;

#[test]
fn bad_tables_exit_with_1() {
    let desk = Desk::new();
    let cases = [
        ("", "t.csv: the file is empty"),
        ("x,y\n", "t.csv: the table has no rows"),
        ("x,z\n1,2\n", "t.csv: there is no column `y`; the columns are `x`, `z`"),
        ("x,y\n1,2\ntwo,3\n", "t.csv: row 2 (line 3), column `x`: `two` is not a number"),
        ("x,y\n1,2\n2,3,4\n", "t.csv: row 2 (line 3) has 3 cells"),
    ];
    for (text, message) in cases {
        desk.write("t.csv", text);
        desk.refuses("fit t.csv --target y -o out", 1, message);
    }
    desk.refuses("fit missing.csv --target y -o out", 1, "missing.csv: ");
    desk.refuses("fit train.csv --target temperature -o no/folder", 1, "no/folder: cannot write");
}

#[test]
fn an_exact_process_too_large_for_memory_exits_with_1() {
    let desk = Desk::new();
    desk.write("t.csv", format!("x,y\n{}", "1,2\n3,4\n".repeat(500_000)));
    desk.refuses(
        "fit t.csv --target y --model gp -o out",
        1,
        "t.csv: the exact process on 1000000 rows needs 8000.0 GB",
    );
}

#[test]
fn bad_usage_exits_with_2() {
    let desk = Desk::with_model();
    let cases = [
        ("--kernel se()+rbf()", "kernel expression, character 6: expected a kernel"),
        ("--kernel se(on=[speed])", "`speed` is not an input"),
        ("--noise-variance -1", "the noise variance must be"),
        ("--model forest", "invalid value 'forest'"),
        ("--threads 0", "--threads"),
    ];
    for (option, message) in cases {
        desk.refuses(&format!("fit train.csv --target temperature -o out {option}"), 2, message);
    }
    desk.refuses("predict m.witena test.csv --level 95 -o out", 2, "the level must lie between 0 and 1");
    desk.refuses("fit out --target y -o ./out", 2, "would replace a file that is being read");
}

#[test]
fn a_fault_late_in_a_query_table_leaves_no_partial_output() {
    let desk = Desk::with_model();
    desk.write(
        "q.csv",
        format!("power,airflow,fins,humidity\n{}50,fast,10,40\n", "50,2,10,40\n".repeat(3000)),
    );
    desk.refuses(
        "predict m.witena q.csv -o out",
        1,
        "q.csv: row 3001 (line 3002), column `airflow`: `fast` is not a number",
    );
    desk.refuses("score m.witena q.csv", 1, "q.csv: there is no column `temperature`");
    desk.write("q.csv", "power,fins,humidity\n1,2,3\n");
    desk.refuses("predict m.witena q.csv -o out", 1, "q.csv: there is no column `airflow`");
}

#[test]
fn damaged_models_exit_with_1() {
    let desk = Desk::with_model();
    let mut bytes = std::fs::read(desk.path("m.witena")).unwrap();
    desk.write("cut.witena", &bytes[..bytes.len() - 9]);
    let at = bytes.len() - 999;
    bytes[at] ^= 4;
    desk.write("changed.witena", bytes);
    let cases = [
        ("cut.witena", "cut.witena: the model file is cut off"),
        ("changed.witena", "changed.witena: the model file is damaged: block 0"),
        ("train.csv", "train.csv: this is not a witena model file"),
    ];
    for (model, message) in cases {
        desk.refuses(&format!("predict {model} test.csv -o out"), 1, message);
        desk.refuses(&format!("info {model}"), 1, message);
    }
}
