using System;
using Unity.MLAgents.Sensors;

namespace Dojo
{
    /// <summary>Observes a picture that is drawn in software, so it needs no camera and works under -nographics.</summary>
    public sealed class PictureSensor : ISensor, IDisposable
    {
        readonly string name;
        readonly Picture picture;
        readonly Action<Picture> draw;
        readonly PictureTexture texture;

        public PictureSensor(string name, Picture picture, Action<Picture> draw)
        {
            (this.name, this.picture, this.draw) = (name, picture, draw);
            texture = new PictureTexture(picture);
        }

        public string GetName() => name;

        public ObservationSpec GetObservationSpec() => ObservationSpec.Visual(picture.Channels, picture.Rows, picture.Columns);

        public CompressionSpec GetCompressionSpec() => new CompressionSpec(SensorCompressionType.PNG);

        public void Update() => draw(picture);

        public void Reset() { }

        /// <summary>What a trainer is sent.</summary>
        public byte[] GetCompressedObservation() => texture.ToPng();

        /// <summary>What a model is given.</summary>
        public int Write(ObservationWriter writer)
        {
            for (var channel = 0; channel < picture.Channels; channel++)
                for (var row = 0; row < picture.Rows; row++)
                    for (var column = 0; column < picture.Columns; column++)
                        writer[channel, row, column] = picture[channel, row, column] / 255f;
            return picture.Channels * picture.Rows * picture.Columns;
        }

        public void Dispose() => texture.Dispose();
    }
}
