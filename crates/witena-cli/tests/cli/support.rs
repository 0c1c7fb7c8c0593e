use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A folder that holds the example's tables as `train.csv` and `test.csv`.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("train.csv", include_str!("../../../../examples/cooling-runs.csv"));
        desk.write("test.csv", include_str!("../../../../examples/cooling-checks.csv"));
        desk
    }

    /// The same, with the default model as `m.witena`.
    pub fn with_model() -> Self {
        let desk = Self::new();
        desk.stdout("fit train.csv --target temperature -o m.witena");
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn file_count(&self) -> usize {
        self.0.path().read_dir().unwrap().count()
    }

    /// `witena` with the arguments in `line`, which are split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_witena"));
        command.current_dir(self.0.path()).args(line.split(' '));
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// The standard output of a command that succeeds without a notice.
    #[track_caller]
    pub fn stdout(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.stdout(&format!("{line} --json"))).unwrap()
    }

    /// Checks that a command fails with `status`, says `message`, and leaves the file `out` as it was.
    #[track_caller]
    pub fn refuses(&self, line: &str, status: i32, message: &str) {
        self.write("out", "precious");
        let (files, output) = (self.file_count(), self.run(line));
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && said.contains(message),
            "{line}: {}: {said}",
            output.status
        );
        assert!(
            output.stdout.is_empty() && self.read("out") == "precious" && self.file_count() == files,
            "{line}"
        );
    }
}

/// The numbers in one column of CSV text.
pub fn column(csv: &str, name: &str) -> Vec<f64> {
    let table =
        witena_table::Reader::new(std::io::Cursor::new(csv.to_owned()), "output".into(), &Default::default());
    table.unwrap().read_all(|| true).unwrap().numbers(name).unwrap().to_vec()
}
