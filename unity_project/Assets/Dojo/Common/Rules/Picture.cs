namespace Dojo
{
    /// <summary>A picture drawn in software, grey or RGB, with row 0 on top.</summary>
    public sealed class Picture
    {
        readonly byte[] pixels;

        public Picture(int channels, int rows, int columns)
        {
            (Channels, Rows, Columns) = (channels, rows, columns);
            pixels = new byte[channels * rows * columns];
        }

        public int Channels { get; }
        public int Rows { get; }
        public int Columns { get; }

        public ref byte this[int channel, int row, int column] => ref pixels[(channel * Rows + row) * Columns + column];

        /// <summary>Paints a box in a colour that has a byte for each channel.</summary>
        public void Fill(int left, int top, int width, int height, byte[] colour)
        {
            for (var channel = 0; channel < Channels; channel++)
                for (var row = top; row < top + height; row++)
                    System.Array.Fill(pixels, colour[channel], (channel * Rows + row) * Columns + left, width);
        }
    }
}
