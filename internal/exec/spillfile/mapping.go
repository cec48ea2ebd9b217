package spillfile

// bbolt reads the file through a memory mapping. Each page that has been read counts as the process's resident memory
// until the kernel needs it back, so a process would seem to be as large as its files. The pages are therefore released
// from time to time. They stay in the kernel's page cache for as long as that has room.
const (
	maxMappedBytes = 32 << 20
	// Linux maps the pages around the one that is read, up to 64 KiB in all. Those are not always the next ones in a scan.
	mappedBytesPerLookup      = 64 << 10
	mappedBytesPerScannedByte = 8
)

// noteMapped counts bytes that may have become resident, and releases the file's pages when there are many.
func (f *File) noteMapped(bytes int) {
	f.mappedBytes += bytes
	if f.mappedBytes > maxMappedBytes && f.size > maxMappedBytes {
		f.mappedBytes = 0
		releasePages(f.db.Info().Data, f.size)
	}
}
