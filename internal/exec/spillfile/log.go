package spillfile

// Log is a temporary file of records, which are numbered from zero. The file is created with the first record.
// The zero value is an empty log. It is not safe for concurrent use.
type Log struct {
	// Dir is the folder for the file. Empty means the temporary folder.
	Dir string

	file *temporary
	// ends has the offset in the file after each record.
	ends []int64
}

// Append adds a record, and returns its number.
func (l *Log) Append(record []byte) (int, error) {
	if l.file == nil {
		file, err := createTemporary(l.Dir)
		if err != nil {
			return 0, err
		}
		l.file = file
	}
	start := l.Size()
	if _, err := l.file.WriteAt(record, start); err != nil {
		return 0, err
	}
	l.ends = append(l.ends, start+int64(len(record)))
	return len(l.ends) - 1, nil
}

// Read returns a record that has been appended.
func (l *Log) Read(number int) ([]byte, error) {
	start := l.start(number)
	record := make([]byte, l.ends[number]-start)
	_, err := l.file.ReadAt(record, start)
	return record, err
}

// Size returns the bytes of all the records.
func (l *Log) Size() int64 { return l.start(len(l.ends)) }

// start returns the offset of a record in the file.
func (l *Log) start(number int) int64 {
	if number == 0 {
		return 0
	}
	return l.ends[number-1]
}

// Close discards all the records. The log can be used again afterwards.
func (l *Log) Close() {
	if l.file != nil {
		l.file.discard()
	}
	l.file, l.ends = nil, nil
}
